package digest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a digest of any version. Text that is not framed as one gives the zero Digest. Inside
// the frame, whatever is not recognised joins the story.
func Parse(text string) Digest {
	body, ok := DigestFrame.Body(text)
	if !ok {
		return Digest{}
	}
	p := parser{rest: body}
	for p.rest != "" {
		if block, ok := p.block(); ok {
			p.takeBlock(block)
		} else if line := p.line(); !p.takeLine(line) {
			p.add(Entry{Kind: Step, Text: strings.TrimPrefix(line, "- ")})
		}
	}
	return p.Digest
}

// Head is Parse up to the first heading, which is enough for the counts.
func Head(text string) Digest {
	if head, _, cut := strings.Cut(text, "\n\n## "); cut && Is(text) {
		_, body, _ := strings.Cut(head, "\n")
		text = DigestFrame.Wrap(body + "\n")
	}
	return Parse(text)
}

type parser struct {
	Digest
	rest string
	// section is the heading in force.
	section string
	// label is what the line before said of the next block.
	label string
	// gap says that the next entry follows a gap, and sinceSummary that it is newer than the summary.
	gap, sinceSummary bool
}

// line consumes one line.
func (p *parser) line() (line string) {
	line, p.rest, _ = strings.Cut(p.rest, "\n")
	return line
}

// block consumes a fenced text, if one comes next.
func (p *parser) block() (text string, ok bool) {
	fence, rest, _ := strings.Cut(p.rest, "\n")
	if !IsFence(fence) {
		return "", false
	}
	text, p.rest, _ = strings.Cut(rest, "\n"+fence+"\n")
	return text, true
}

func (p *parser) add(e Entry) {
	e.Gap, e.Summarized = p.gap, p.Summary != "" && !p.sinceSummary && p.section == storyHeading
	p.Story, p.gap = append(p.Story, e), false
}

// takeLine takes in a line outside a fence, and reports whether it was recognised.
func (p *parser) takeLine(line string) bool {
	switch line {
	case "", preamble, preambleV1, standsLine, continuesLine, excerptsLine:
		return true
	case movedOnLine, bareLoopLine:
		p.MovedOn, p.BareLoop = p.MovedOn || line == movedOnLine, p.BareLoop || line == bareLoopLine
		return true
	case notesHeading, summaryHeading, storyHeading, sourcesHeading, latestHeading, userHeadingV1, logHeadingV1:
		p.section, p.label = line, ""
		return true
	}
	switch p.section {
	case "":
		return scan(line, stepsLine, &p.Steps) || scan(line, carriedLine, &p.Carried) || scan(line, aheadLine, &p.Ahead) || scan(line, recallLine, &p.Recall)
	case storyHeading:
		return p.storyLine(line)
	case sourcesHeading:
		return p.sourceLine(line)
	case userHeadingV1:
		omitted := strings.HasPrefix(line, omittedPrefixV1)
		p.label, p.gap = line, p.gap || omitted
		return omitted || strings.HasPrefix(line, "(")
	}
	return false
}

func scan[T int | string](line, format string, into *T) bool {
	_, err := fmt.Sscanf(line, format, into)
	return err == nil
}

// labelPattern matches a label: a word, perhaps a quoted name, and perhaps facts in brackets.
var labelPattern = regexp.MustCompile(`^(\w+)(?: ("(?:[^"\\]|\\.)*"))?(?: (\([\w, ]*\)))?(?:: |$)`)

func (p *parser) storyLine(line string) bool {
	if line == gapLine || line == sinceSummaryLine {
		p.gap, p.sinceSummary = p.gap || line == gapLine, p.sinceSummary || line == sinceSummaryLine
		return true
	}
	m := labelPattern.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	kind := Kind(m[1])
	isOutput := (kind == outputLabel || kind == failedLabel) && len(p.Story) > 0
	if !isOutput && !slices.Contains([]Kind{User, Harness, Assistant, Read, Edit, Call, Step}, kind) {
		return false
	}
	text := line[len(m[0]):]
	if !strings.HasSuffix(m[0], ": ") {
		text, _ = p.block()
	}
	if isOutput {
		last := &p.Story[len(p.Story)-1]
		last.Output, last.Failed = text, kind == failedLabel
		return true
	}
	e := entryOf(kind, text, m[3])
	e.Name, _ = strconv.Unquote(m[2]) // A missing name stays empty.
	p.add(e)
	return true
}

func entryOf(kind Kind, text, label string) Entry {
	facts := factsOf(label)
	has := func(fact string) bool {
		_, ok := facts[fact]
		return ok
	}
	e := Entry{Kind: kind, Text: text, Ref: facts["ref"], First: has("first"), Pinned: has("first") || has("pinned"), Latest: has("latest"), Short: has("shortened")}
	e.Whole, e.ArgumentsRef = has("whole"), strings.TrimPrefix(facts["arguments"], "ref ")
	e.Times, _ = strconv.Atoi(facts["times"])
	return e
}

// factsOf reads a list such as "(step 4, edited)" by the first word of each item.
func factsOf(list string) map[string]string {
	facts := map[string]string{}
	for fact := range strings.SplitSeq(strings.Trim(list, "()"), ", ") {
		key, value, _ := strings.Cut(fact, " ")
		facts[key] = value
	}
	return facts
}

func (p *parser) sourceLine(line string) bool {
	for _, prefix := range []string{filePrefix, commandPrefix, elsewhereV1} {
		if about, ok := strings.CutPrefix(line, prefix); ok {
			s := sourceOf(factsOf(about))
			if s.File = prefix == filePrefix; prefix != elsewhereV1 {
				s.Title = strings.TrimPrefix(p.line(), "\t")
			}
			p.Sources = append(p.Sources, s)
			return true
		}
	}
	if len(p.Sources) == 0 {
		return false
	}
	s := &p.Sources[len(p.Sources)-1]
	switch {
	case line == wroteLabel || line == sawLabel:
		p.label = line
	case strings.HasPrefix(line, usedPrefix):
		s.Used = strings.Fields(line[len(usedPrefix):])
	case strings.HasPrefix(line, seenPrefix):
		s.Seen = strings.Fields(line[len(seenPrefix):])
	default:
		return false
	}
	return true
}

func sourceOf(facts map[string]string) (s Source) {
	s.Step, _ = strconv.Atoi(facts["step"])
	if ranges := facts["read"]; ranges != "" {
		s.Ranges = strings.Fields(ranges)
	}
	_, s.Edited = facts["edited"]
	for _, kind := range []string{"hash", "ref"} {
		if facts[kind] != "" {
			s.Mark = kind + " " + facts[kind]
		}
	}
	return s
}

// takeBlock takes in a fenced text that no entry's label has claimed.
func (p *parser) takeBlock(text string) {
	switch {
	case p.section == notesHeading:
		p.Notes = append(p.Notes, text)
	case p.section == summaryHeading:
		p.Summary = text
	case p.section == latestHeading:
		p.Latest = text
	case p.section == userHeadingV1:
		p.add(entryOf(User, text, p.label))
		p.MovedOn = true
	case p.section == sourcesHeading && len(p.Sources) > 0:
		if s := &p.Sources[len(p.Sources)-1]; p.label == wroteLabel {
			s.Wrote = strings.Split(text, excerptGap)
		} else {
			s.Saw = strings.Split(text, excerptGap)
		}
	default:
		p.add(Entry{Kind: Step, Text: text})
	}
	p.label = ""
}
