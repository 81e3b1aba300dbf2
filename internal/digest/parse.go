package digest

import (
	"fmt"
	"strconv"
	"strings"
)

// Parse reads a digest. Text that is not framed as one gives the zero Digest.
// Inside the frame, what it does not recognise joins the log.
func Parse(text string) Digest {
	if !Is(text) {
		return Digest{}
	}
	p := parser{rest: text[len(frameOpen) : len(text)-len(frameClose)+1]}
	for p.rest != "" {
		var line string
		line, p.rest, _ = strings.Cut(p.rest, "\n")
		if len(line) >= 3 && strings.Trim(line, "`") == "" {
			var block string
			block, p.rest, _ = strings.Cut(p.rest, "\n"+line+"\n")
			p.block(block)
		} else if line != "" && line != preamble && !p.line(line) {
			p.Log = append(p.Log, strings.TrimPrefix(line, "- "))
		}
	}
	return p.Digest
}

// Head is Parse up to the first heading, which is enough for Steps and Carried.
func Head(text string) Digest {
	if head, _, cut := strings.Cut(text, "\n\n## "); cut {
		text = head + frameClose
	}
	return Parse(text)
}

type parser struct {
	Digest
	rest    string
	section string // the heading in force
	label   string // what the line before said of the next block
}

// line takes in one line outside a fence, and reports whether it was recognised.
func (p *parser) line(line string) bool {
	switch line {
	case notesHeading, userHeading, summaryHeading, logHeading, sourcesHeading, latestHeading:
		p.section, p.label = line, ""
		return true
	}
	switch p.section {
	case "":
		return scan(line, stepsLine, &p.Steps) || scan(line, carriedLine, &p.Carried) || scan(line, recallLine, &p.Recall)
	case userHeading:
		p.label = line
		return strings.HasPrefix(line, "(") || scan(line, omittedLine, &p.Omitted)
	case sourcesHeading:
		return p.sourceLine(line)
	}
	return false
}

func scan[T int | string](line, format string, into *T) bool {
	_, err := fmt.Sscanf(line, format, into)
	return err == nil
}

func (p *parser) sourceLine(line string) bool {
	if about, ok := strings.CutPrefix(line, elsewherePrefix); ok {
		p.Sources = append(p.Sources, sourceOf(facts(about)))
		return true
	}
	for _, prefix := range []string{filePrefix, commandPrefix} {
		if about, ok := strings.CutPrefix(line, prefix); ok {
			s := sourceOf(facts(about))
			s.Title, p.rest, _ = strings.Cut(strings.TrimPrefix(p.rest, "\t"), "\n")
			s.File = prefix == filePrefix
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

func quoteOf(text, label string) Quote {
	q := Quote{Text: text}
	if label != "" {
		facts := facts(label)
		q.Ref = facts["ref"]
		_, q.Pinned = facts["pinned"]
		_, q.Newest = facts["latest"]
		_, q.Short = facts["shortened"]
	}
	return q
}

// facts reads a line such as "(step 4, edited)" by the first word of each item.
func facts(line string) map[string]string {
	out := map[string]string{}
	for fact := range strings.SplitSeq(strings.Trim(line, "()"), ", ") {
		key, value, _ := strings.Cut(fact, " ")
		out[key] = value
	}
	return out
}

func (p *parser) block(text string) {
	switch {
	case p.section == notesHeading:
		p.Notes = append(p.Notes, text)
	case p.section == userHeading:
		p.User = append(p.User, quoteOf(text, p.label))
	case p.section == summaryHeading:
		p.Summary = text
	case p.section == latestHeading:
		p.Latest = text
	case p.section == sourcesHeading && len(p.Sources) > 0:
		if s := &p.Sources[len(p.Sources)-1]; p.label == wroteLabel {
			s.Wrote = strings.Split(text, gap)
		} else {
			s.Saw = strings.Split(text, gap)
		}
	default:
		p.Log = append(p.Log, strings.Join(strings.Fields(text), " "))
	}
	p.label = ""
}
