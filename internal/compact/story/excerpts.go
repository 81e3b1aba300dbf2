package story

import (
	"math"
	"slices"
	"strings"
)

// excerpt is a short run of lines, which are kept or forgotten together. Single lines would be of
// little use, since both an edit and a reader need their neighbours.
type excerpt struct {
	source *source
	lines  []string
	step   int
	wrote  bool
	// follows is the excerpt that ends just before this one, or nil. gap is the number of blank
	// lines between the two.
	follows *excerpt
	gap     int
	chosen  bool
}

const (
	// An excerpt ends at a blank line, or at this many lines.
	excerptLines = 6
	// A line of under leastLine bytes, such as a lone brace, says nothing by itself. A line of over
	// mostLine bytes is taken for data, which nobody edits.
	leastLine, mostLine = 16, 400
)

// withoutGutter removes the line number that many tools put before each line.
func withoutGutter(line string) string {
	rest := strings.TrimLeft(line, " ")
	after := strings.TrimLeft(rest, "0123456789")
	if len(after) < len(rest) {
		for _, mark := range []string{"\t", "→", "| ", "|", ":"} {
			if text, ok := strings.CutPrefix(after, mark); ok && (mark != ":" || text == "" || classes[text[0]] != digit) {
				return text
			}
		}
	}
	return line
}

// keyOf returns the text by which a line is recognised, or "" if the line is too short to be
// distinctive.
func keyOf(line string) string {
	if line = strings.TrimSpace(line); len(line) >= leastLine {
		return line
	}
	return ""
}

func (inv *Inventory) addExcerpts(s *source, text string, step int, wrote bool) {
	var current, last *excerpt
	blanks := 0
	for line := range strings.Lines(text) {
		if !wrote {
			line = withoutGutter(line)
		}
		switch line = strings.TrimRight(line, "\r\n"); {
		case len(line) > mostLine:
			current, last = nil, nil
		case strings.TrimSpace(line) == "":
			current, blanks = nil, blanks+1
		default:
			if current == nil || len(current.lines) == excerptLines {
				current = &excerpt{source: s, step: step, wrote: wrote, follows: last, gap: blanks}
				s.excerpts, inv.excerpts = append(s.excerpts, current), append(inv.excerpts, current)
			}
			current.lines, last, blanks = append(current.lines, line), current, 0
		}
	}
}

// forget removes from the excerpts the lines that an edit has replaced. Their other lines stay,
// because the next edit is often close by.
func (s *source) forget(e edit) {
	if e.whole {
		for _, x := range s.excerpts {
			x.lines = nil
		}
		s.excerpts, s.holding, s.indexed = nil, nil, 0
		return
	}
	replaced := map[string]bool{}
	for line := range strings.Lines(e.before) {
		replaced[keyOf(line)] = true
	}
	for line := range strings.Lines(e.after) {
		delete(replaced, keyOf(line))
	}
	delete(replaced, "")
	if len(replaced) == 0 {
		return
	}
	// The index is built only for files that are edited, and each excerpt enters it once. That
	// keeps the time linear when there are many edits.
	if s.holding == nil {
		s.holding = map[string][]*excerpt{}
	}
	for _, x := range s.excerpts[s.indexed:] {
		for _, line := range x.lines {
			if key := keyOf(line); key != "" {
				s.holding[key] = append(s.holding[key], x)
			}
		}
	}
	s.indexed = len(s.excerpts)
	for key := range replaced {
		for _, x := range s.holding[key] {
			for i, line := range x.lines {
				if keyOf(line) == key {
					x.lines[i] = "…"
				}
			}
			x.lines = slices.CompactFunc(x.lines, func(a, b string) bool { return a == "…" && b == "…" })
		}
		delete(s.holding, key)
	}
}

const (
	// An excerpt weighs coldWeight plus the warmth of its source. That is multiplied by wroteFactor
	// if the agent wrote the excerpt into a file. Any other text that it wrote in a call weighs
	// callWeight.
	wroteFactor, coldWeight, callWeight = 3, 0.03, 0.3
	// excerptLife is the half-life of an excerpt, in steps.
	excerptLife = 80
)

// value estimates how likely the agent is to quote those lines of the excerpt that the request does
// not show. It is good only for comparing excerpts.
func (inv *Inventory) value(x *excerpt) float64 {
	lines, focus := 0.0, 0.0
	for _, line := range x.lines {
		if key := keyOf(line); key != "" && !inv.shown[key] {
			lines++
		}
	}
	if lines == 0 {
		return 0
	}
	for _, line := range x.lines {
		eachName(line, func(word, _ string) {
			if n := inv.names[word]; n != nil && n.used > 0 {
				focus += inv.fade(n.usedAt, nameLife)
			}
		})
	}
	place := coldWeight + x.source.warmth
	switch {
	case x.wrote && x.source.File:
		place *= wroteFactor
	case x.wrote:
		place = callWeight
	}
	return lines * place * inv.fade(x.step, excerptLife) * (1 + math.Sqrt(focus/float64(len(x.lines))))
}
