package digest

import (
	"fmt"
	"regexp"
	"strings"
)

// The wording is part of the stored format: Parse must go on reading it.
const (
	preamble    = "This is a record, not a new request. Excerpts are partial and may be out of date."
	stepsLine   = "Earlier steps removed to fit the context window: %d."
	carriedLine = "System messages from them that follow this record: %d."
	recallLine  = "To read a ref or search all that was removed, call %s"
	omittedLine = "Older messages left out: %d."

	notesHeading   = "## Pinned notes"
	userHeading    = "## What the user said, in order"
	summaryHeading = "## Summary"
	logHeading     = "## What happened, by step"
	sourcesHeading = "## Files and commands, latest first"
	latestHeading  = "## The last step, which was too large to keep"

	filePrefix, commandPrefix = "### File ", "### Command "
	elsewherePrefix           = "### Elsewhere "
	usedPrefix, seenPrefix    = "Names used: ", "Names seen: "
	wroteLabel, sawLabel      = "Wrote:", "Saw:"
	// gap stands between two excerpts.
	gap = "\n…\n"
)

var frameTag = regexp.MustCompile(`(?i)<(\s*/?\s*context-digest)`)

// defuse keeps text that came from a tool or a model from imitating the frame.
func defuse(text string) string {
	if !strings.Contains(text, "<") || !strings.Contains(strings.ToLower(text), "context-digest") {
		return text
	}
	return frameTag.ReplaceAllString(text, "&lt;$1")
}

// inline keeps such text on its line, too: outside a fence, a new line could pass
// for a heading.
func inline(text string) string { return defuse(strings.ReplaceAll(text, "\n", " ")) }

// names returns a line of names, or "".
func names(list []string) string { return inline(strings.TrimSpace(strings.Join(list, " "))) }

type writer struct{ strings.Builder }

func (w *writer) line(parts ...string) {
	for _, p := range parts {
		w.WriteString(p)
	}
	w.WriteByte('\n')
}

func (w *writer) heading(text string, wanted bool) {
	if wanted {
		w.line("\n", text)
	}
}

// block fences text with more backticks than it holds, so that it needs no escaping.
func (w *writer) block(text string) {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	w.line(fence, "\n", text, "\n", fence)
}

func (w *writer) section(heading, text string) {
	if text != "" {
		w.line("\n", heading)
		w.block(defuse(text))
	}
}

// String renders the digest, or returns "" if it has nothing to say.
func (d Digest) String() string {
	if d.empty() {
		return ""
	}
	var w writer
	w.line(frameOpen, preamble)
	if d.Steps > 0 {
		w.line(fmt.Sprintf(stepsLine, d.Steps))
	}
	if d.Carried > 0 {
		w.line(fmt.Sprintf(carriedLine, d.Carried))
	}
	if d.Recall != "" {
		w.line(fmt.Sprintf(recallLine, d.Recall))
	}
	w.heading(notesHeading, len(d.Notes) > 0)
	for _, note := range d.Notes {
		w.block(note)
	}
	w.heading(userHeading, len(d.User)+d.Omitted > 0)
	if d.Omitted > 0 {
		w.line(fmt.Sprintf(omittedLine, d.Omitted))
	}
	for _, q := range d.User {
		w.quote(q)
	}
	w.section(summaryHeading, d.Summary)
	w.heading(logHeading, len(d.Log) > 0)
	for _, entry := range d.Log {
		w.line("- ", inline(entry))
	}
	w.heading(sourcesHeading, len(d.Sources) > 0)
	for _, s := range d.Sources {
		w.source(s)
	}
	w.section(latestHeading, d.Latest)
	return w.String() + frameClose[1:]
}

func (w *writer) quote(q Quote) {
	var labels []string
	labels = appendIf(labels, q.Pinned, "pinned")
	labels = appendIf(labels, q.Newest, "latest")
	labels = appendIf(labels, q.Short, "shortened")
	labels = appendIf(labels, q.Ref != "", "ref "+q.Ref)
	if len(labels) > 0 {
		w.line("(", strings.Join(labels, ", "), ")")
	}
	w.block(q.Text)
}

// Heading returns the lines that introduce the source. The title has a line to
// itself, so that it needs no quoting and can be copied as it is.
func (s Source) Heading() string {
	if s.Title == "" && !s.File {
		return elsewherePrefix + fmt.Sprintf("(step %d)", s.Step)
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
	if strings.IndexAny(title, "#`\t") == 0 {
		title = "\t" + title // or it would read as a heading or a fence
	}
	return prefix + "(" + strings.Join(facts, ", ") + ")\n" + title
}

func (w *writer) source(s Source) {
	w.line(s.Heading())
	if used := names(s.Used); used != "" {
		w.line(usedPrefix, used)
	}
	if seen := names(s.Seen); seen != "" {
		w.line(seenPrefix, seen)
	}
	if len(s.Wrote) > 0 {
		w.line(wroteLabel)
		w.block(defuse(strings.Join(s.Wrote, gap)))
	}
	if len(s.Saw) > 0 {
		w.line(sawLabel)
		w.block(defuse(strings.Join(s.Saw, gap)))
	}
}

func appendIf(list []string, wanted bool, item string) []string {
	if wanted {
		return append(list, item)
	}
	return list
}
