package recall

import (
	"context"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// resolve returns the text of a history that has a reference. One that is not there is the model's mistake.
func (s *Searcher) resolve(ctx context.Context, h History, ref string) (t text, err error) {
	texts := textsIn(h.Messages)
	for _, t := range texts {
		if s.indexes.of(t.raw).ref == ref {
			return t, nil
		}
	}
	for _, t := range derivedFrom(texts, h.Messages) {
		if archive.Ref(t.raw) == ref {
			return t, nil
		}
	}
	listed, err := s.archived(ctx, h)
	at := slices.IndexFunc(listed, func(t text) bool { return t.Ref == ref })
	if at >= 0 {
		t = listed[at]
	}
	if err == nil && (at >= 0 || h.cites(ref)) {
		t.raw, err = s.get(ctx, ref)
	}
	if err == nil && t.raw == "" {
		err = mistakef(`ref %s is not in the archive: it is mistyped, or no longer kept. Try "search", or get the text from its source again.`, ref)
	}
	return t, err
}

// derivedFrom lists what else a compaction may cite: media, and texts as Winnow has rewritten them.
func derivedFrom(texts []text, messages []llm.Message) (derived []text) {
	for _, t := range texts {
		if t.Source == archive.Output {
			t.raw = history.OrphanPrefix + t.raw
		} else {
			t.raw = plaintext.Redact(t.raw)
		}
		derived = append(derived, t)
	}
	for _, m := range messages {
		for _, p := range m.Parts {
			for _, media := range p.Media {
				derived = append(derived, text{raw: archive.MediaText(media)})
			}
		}
	}
	for _, raw := range placeholders {
		derived = append(derived, text{raw: raw})
	}
	return derived
}

// cites reports whether a history that was fed back has a stub or a digest with that reference.
func (h History) cites(ref string) bool {
	return h.Page != "" && (h.Messages == nil || strings.Contains(history.OpeningOf(h.Messages).Digest, ref) ||
		slices.ContainsFunc(h.Messages, func(m llm.Message) bool {
			return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.Ref == ref || strings.Contains(p.Text, "ref "+ref+"]") })
		}))
}
