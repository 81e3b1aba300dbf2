package digest

import (
	"fmt"
	"strconv"
	"strings"
)

// String renders the digest, or returns "" if it has nothing to say.
//
// Every text in it is either on one line behind a label, or inside a fence. So no text can pass for
// a heading, for another speaker, or for the end of the frame.
func (d Digest) String() string {
	if d.empty() {
		return ""
	}
	var w writer
	w.line(preamble)
	w.lineIf(d.MovedOn, movedOnLine+"\n"+continuesLine)
	w.lineIf(!d.MovedOn && d.Steps > 0, standsLine)
	w.lineIf(d.BareLoop, bareLoopLine)
	w.lineIf(d.Steps > 0, fmt.Sprintf(stepsLine, d.Steps))
	w.lineIf(d.Carried > 0, fmt.Sprintf(carriedLine, d.Carried))
	w.lineIf(d.Ahead > 0, fmt.Sprintf(aheadLine, d.Ahead))
	w.lineIf(d.Recall != "", fmt.Sprintf(recallLine, inline(d.Recall)))

	w.lineIf(len(d.Notes) > 0, "\n"+notesHeading)
	for _, note := range d.Notes {
		w.WriteString(Fenced(note))
	}
	w.block("\n"+summaryHeading, d.Summary)
	w.lineIf(len(d.Story) > 0, "\n"+storyHeading)
	summarized := d.Summary != ""
	for _, e := range d.Story {
		w.lineIf(summarized && !e.Summarized, sinceSummaryLine)
		summarized = summarized && e.Summarized
		w.WriteString(e.String())
	}
	w.lineIf(len(d.Sources) > 0, "\n"+sourcesHeading+"\n"+excerptsLine)
	for _, s := range d.Sources {
		w.source(s)
	}
	w.block("\n"+latestHeading, d.Latest)
	return DigestFrame.Wrap(w.String())
}

// String renders the entry as whole lines.
func (e *Entry) String() string {
	var w writer
	w.lineIf(e.Gap, gapLine)
	var facts []string
	facts = appendIf(facts, e.First, "first")
	facts = appendIf(facts, e.Pinned && !e.First, "pinned")
	facts = appendIf(facts, e.Latest, "latest")
	facts = appendIf(facts, e.Whole, "whole")
	facts = appendIf(facts, e.Short, "shortened")
	facts = appendIf(facts, e.Times > 1, "times "+strconv.Itoa(e.Times))
	facts = appendIf(facts, e.Ref != "", "ref "+e.Ref)
	facts = appendIf(facts, e.ArgumentsRef != "", "arguments ref "+e.ArgumentsRef)
	label, text := string(e.Kind), e.Text
	if e.Name != "" {
		label += " " + Defuse(strconv.Quote(e.Name))
	}
	if len(facts) > 0 {
		label += " (" + strings.Join(facts, ", ") + ")"
	}
	if !e.Quoted() {
		text = Defuse(text)
	}
	// The live request is fenced even if it is short, so that it stands out.
	w.labelled(label, text, e.Latest || text != Defuse(text))
	switch {
	case e.Failed:
		w.labelled(failedLabel, Defuse(e.Output), false)
	case e.Output != "":
		w.labelled(outputLabel, Defuse(e.Output), false)
	}
	return w.String()
}

// lineBreaks are the characters at which a model or a terminal may start a new line.
const lineBreaks = "\n\r\v\f\u0085\u2028\u2029"

func breaksLine(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return (r < ' ' || r > '~') && strings.ContainsRune(lineBreaks, r) })
}

// inline makes a text safe to stand outside a fence.
func inline(text string) string {
	if breaksLine(text) {
		text = strings.Join(strings.Fields(text), " ")
	}
	return Defuse(text)
}

type writer struct{ strings.Builder }

func (w *writer) line(text string) {
	w.WriteString(text)
	w.WriteByte('\n')
}

func (w *writer) lineIf(wanted bool, text string) {
	if wanted {
		w.line(text)
	}
}

// labelled writes a text after its label if it is one line, and otherwise in a fence below it.
func (w *writer) labelled(label, text string, fenced bool) {
	if fenced || breaksLine(text) {
		w.line(label)
		w.WriteString(Fenced(text))
	} else {
		w.line(label + ": " + text)
	}
}

// block writes a label and a fenced text, unless the text is empty.
func (w *writer) block(label, text string) {
	if text != "" {
		w.line(label)
		w.WriteString(Fenced(Defuse(text)))
	}
}

// Heading returns the lines that introduce the source. The title has a line to itself, so that it
// needs no quoting and can be copied as it is.
func (s Source) Heading() string {
	if s.Title == "" && !s.File {
		return elsewhereV1 + fmt.Sprintf("(step %d)", s.Step)
	}
	facts := []string{fmt.Sprint("step ", s.Step)}
	facts = appendIf(facts, len(s.Ranges) > 0, "read "+strings.Join(s.Ranges, " "))
	facts = appendIf(facts, s.Edited, "edited")
	facts = appendIf(facts, s.Mark != "", s.Mark)
	prefix := commandPrefix
	if s.File {
		prefix = filePrefix
	}
	title := inline(s.Title)
	if strings.IndexAny(title, "#`\t") == 0 || strings.HasPrefix(title, string(User)) {
		title = "\t" + title // It would otherwise read as a heading, a fence or the user's words.
	}
	return prefix + "(" + strings.Join(facts, ", ") + ")\n" + title
}

func (w *writer) source(s Source) {
	names := func(list []string) string { return inline(strings.TrimSpace(strings.Join(list, " "))) }
	used, seen := names(s.Used), names(s.Seen)
	w.line(s.Heading())
	w.lineIf(used != "", usedPrefix+used)
	w.lineIf(seen != "", seenPrefix+seen)
	w.block(wroteLabel, strings.Join(s.Wrote, excerptGap))
	w.block(sawLabel, strings.Join(s.Saw, excerptGap))
}

func appendIf(list []string, wanted bool, item string) []string {
	if wanted {
		return append(list, item)
	}
	return list
}
