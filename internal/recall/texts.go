package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// History is all that a search may see.
type History struct {
	// Messages is the caller's history. A stub in it has its Ref set.
	Messages []llm.Message
	// Page is the newest catalog page of what the digest and the stubs in Messages stand for. It is "" if
	// the caller has sent its whole history, and the archive is then not read.
	Page string
}

// text is one part of a message, and where it came from.
type text struct {
	archive.CatalogEntry
	*index
	// raw is "" until a text that only the archive has is read.
	raw string
	// first is the number of its first passage among those of all the texts.
	first int
	// barred says that the search must not offer the text.
	barred bool
	// linesBefore is the number of lines that raw lacks at its start.
	linesBefore int
}

func (t *text) spoken() bool { return t.Source == archive.User || t.Source == archive.Assistant }

// textsIn lists the texts of messages. It leaves out the system prompt, and what Winnow wrote.
func textsIn(messages []llm.Message) []text {
	messages = history.Marked(messages)
	texts := make([]text, 0, len(messages))
	history.EachOrigin(messages, func(i, j int, origin archive.CatalogEntry) {
		p := &messages[i].Parts[j]
		own, _ := digest.Split(p.Text)
		switch {
		case origin.Step == 0 && messages[i].Role == llm.RoleSystem, p.Text == "", p.Ref != "", slices.Contains(placeholders, p.Text):
		case p.Kind != llm.KindText || messages[i].Role != llm.RoleUser:
			texts = append(texts, text{CatalogEntry: origin, raw: p.Text})
		case !madeByWinnow(own):
			texts = append(texts, text{CatalogEntry: origin, raw: own})
		}
	})
	return texts
}

var placeholders = []string{history.StepsRemoved, history.NudgeRemoved, history.MediaRemoved, history.Interrupted, history.Empty}

func madeByWinnow(text string) bool {
	return digest.Is(text) || digest.Recalled.Holds(text) || slices.Contains(placeholders, text)
}

// get returns a text of the archive, or "" if it is no longer there.
func (s *Searcher) get(ctx context.Context, ref string) (string, error) {
	text, err := s.archive.Get(ctx, ref)
	if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, archive.ErrNotFound) {
		return "", fmt.Errorf("winnow: recall ref %s: %w", ref, err)
	}
	return text, nil
}

// sourceOrder is the order of the texts within a step. A tool's output is often archived long before the
// rest of its step, so the catalog's own order does not do.
var sourceOrder = []archive.Source{archive.Reasoning, archive.Assistant, archive.Call, archive.Output, archive.Harness, archive.User}

func inOrder(a, b text) int {
	if a.Step != b.Step {
		return a.Step - b.Step
	}
	return slices.Index(sourceOrder, a.Source) - slices.Index(sourceOrder, b.Source)
}

var (
	// leadingDate matches a date and perhaps a time, in brackets, with which a harness starts a message.
	leadingDate = regexp.MustCompile(`^\[((?:[^\]\n]{0,30}(?:\d[^\]\n\d]{0,12}\pL[.,]* |\d[-/.]|\pL\.? \d\d?, )20\d\d\b|(?:\pL+,? )?20\d\d[-/.年]\d)[^\]\n]{0,30})\]`)
	// statedDate matches the date in a harness's own text.
	statedDate = regexp.MustCompile(`(?i)(?:today|current).{0,12}date\W{1,6}(?:is )?(20\d\d[-/]\d\d[-/]\d\d)`)
)

// stampOf returns the date that a harness has written in a text, or "".
func stampOf(raw string) string {
	pattern, start := leadingDate, plaintext.Head(raw, 600)
	if !strings.HasPrefix(raw, "[") {
		if pattern = statedDate; !strings.HasPrefix(raw, "<") && len(raw) > 80 || !strings.Contains(start, "ate") {
			return ""
		}
	}
	if found := pattern.FindStringSubmatch(start); found != nil {
		return strings.Clone(found[1])
	}
	return ""
}
