package recall

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/archive"
)

const (
	// maxSegmentBytes of text bounds the memory and the time that building one segment takes.
	maxSegmentBytes = 8 << 20

	// The newest texts are indexed again at each search until there are enough for a segment: this
	// many bytes, or this many reads. A segment for every few would cost more reads than it saves.
	tailBytes, tailReads = 32 << 10, 24

	// mergeCount segments of similar size are merged into one.
	mergeCount = 8
)

// cover indexes those of the entries that are in the archive but in no segment.
func (s *search) cover(ctx context.Context, entries []located) error {
	b, added := &builder{}, map[id]bool{}
	read := 0
	for _, e := range entries {
		if e.at != nowhere || added[e.id] {
			continue
		}
		if _, listed := slices.BinarySearch(s.listing.texts, e.id); !listed {
			continue
		}
		size, err := s.addText(ctx, b, e.id)
		if err != nil {
			return err
		}
		if added[e.id], read = true, read+size; b.textBytes >= maxSegmentBytes {
			if err := s.addSegment(ctx, b, true); err != nil {
				return err
			}
			b, read = &builder{splitter: b.splitter}, 0
		}
	}
	b.pages = s.fetched
	return s.addSegment(ctx, b, read >= tailBytes || len(b.texts)+len(b.pages) >= tailReads)
}

// addText reads a text into a builder, unless it has been evicted, and returns its size.
func (s *search) addText(ctx context.Context, b *builder, text id) (int, error) {
	raw, err := s.get(ctx, text.ref())
	if errors.Is(err, archive.ErrNotFound) {
		return 0, nil
	}
	if err == nil {
		b.add(text, raw)
	}
	return len(raw), err
}

// addSegment finishes a segment and looks the query up in it. It is saved if it is worth saving and
// the texts pay for it.
func (s *search) addSegment(ctx context.Context, b *builder, worthSaving bool) error {
	b.replaces = s.damaged
	segment, notes := b.finish()
	p, err := segment.probe(ctx, s.query, func(_ context.Context, ref string) (string, error) { return notes[ref], nil })
	if err != nil {
		return err
	}
	s.segments = append(s.segments, p)
	size := s.place(len(s.segments) - 1)
	if paid := segment.noteBytes <= size+max(s.textBytes-s.spent, 0); worthSaving && paid && s.archive.Put(ctx, notes) == nil {
		s.saved, s.damaged = append(s.saved, segment), nil
		s.spent, s.textBytes = s.spent+segment.noteBytes, s.textBytes+size
		return nil
	}
	for _, r := range segment.texts {
		s.unsaved[r.id] = true
	}
	return nil
}

// merge replaces some small segments by one, so that later searches make fewer reads. It is tried only
// by a search that has saved a segment. If it fails, the index is merely slower.
func (s *search) merge(ctx context.Context) {
	parts := s.mergeable()
	if len(parts) == 0 || !slices.ContainsFunc(s.saved, func(g *segment) bool { return !slices.Contains(s.listing.directories, g.ref) }) {
		return
	}
	b, added := &builder{}, map[id]bool{}
	for _, part := range parts {
		b.replaces = append(append(b.replaces, part.ref), part.replaces...)
		b.inherited += part.inherited + part.noteBytes
		b.pages = append(b.pages, part.pages...)
		for _, r := range part.texts {
			if added[r.id] {
				continue
			}
			if added[r.id] = true; r.size == 0 {
				b.add(r.id, "")
			} else if _, err := s.addText(ctx, b, r.id); err != nil {
				return
			}
		}
	}
	merged, notes := b.finish()
	if s.spent+merged.noteBytes <= s.textBytes && s.archive.Put(ctx, notes) == nil {
		s.saved = append(slices.DeleteFunc(s.saved, func(g *segment) bool { return slices.Contains(parts, g) }), merged)
	}
}

// mergeable returns the smallest segments, if there are enough of similar size and the texts can pay
// for indexing them once more.
func (s *search) mergeable() []*segment {
	bySize := slices.SortedFunc(slices.Values(s.saved), func(a, b *segment) int {
		return cmp.Or(cmp.Compare(a.textBytes, b.textBytes), cmp.Compare(a.ref, b.ref))
	})
	var parts []*segment
	text, notes := 0, 0
	for i, g := range bySize {
		if text, notes = text+g.textBytes, notes+g.noteBytes; text > maxSegmentBytes {
			break
		}
		// Merging small segments into a much larger one would write that one again for little gain.
		if i+1 >= mergeCount && g.textBytes <= text/4 && s.spent+notes <= s.textBytes {
			parts = bySize[:i+1]
		}
	}
	return parts
}
