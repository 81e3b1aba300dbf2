package recall

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/archive"
)

// Origin says who or what a text came from. It is zero for a text that no page lists.
type Origin struct {
	Source archive.Source
	Name   string
}

// page is a page of the catalog. Directories hold copies of the pages, since reading one for each
// compaction that there has ever been would take longer than the rest of a search.
type page struct {
	ref, parent string
	entries     []scopeEntry
}

type scopeEntry struct {
	id     id
	origin *Origin
	step   int
}

// located is an entry with the place of its text.
type located struct {
	scopeEntry
	at place
}

// scope returns the texts that the query may see, in the order of the history, after those that no
// page lists. A text is there as often as it is listed, and may have been evicted.
func (s *search) scope(ctx context.Context) ([]located, error) {
	var pages []*page
	seen, ref := map[string]bool{}, s.query.Page
	for ref != "" && ref != archive.Unknown && !seen[ref] {
		p, err := s.page(ctx, ref)
		if err != nil {
			return nil, err
		}
		pages, seen[ref], ref = append(pages, p), true, p.parent
	}
	slices.Reverse(pages)
	entries := s.entriesOf(pages)
	if ref == archive.Unknown {
		others, err := s.otherPages(ctx, seen)
		if err != nil {
			return nil, err
		}
		listed := append(s.entriesOf(others), entries...)
		entries = append(s.unlisted(listed), listed...)
	}
	return slices.DeleteFunc(entries, func(e located) bool { return slices.Contains(s.query.Skip, e.origin.Source) }), nil
}

// entriesOf joins pages and sorts their entries by step, because a tool's output is often archived
// long before the rest of its step.
func (s *search) entriesOf(pages []*page) []located {
	size := 0
	for _, p := range pages {
		size += len(p.entries)
	}
	entries := make([]located, 0, size)
	for _, p := range pages {
		for _, e := range p.entries {
			entries = append(entries, located{e, s.placeOf(e.id)})
		}
	}
	slices.SortStableFunc(entries, func(a, b located) int { return cmp.Compare(a.step, b.step) })
	return entries
}

// otherPages returns the pages that are not among those seen, roughly from the oldest.
func (s *search) otherPages(ctx context.Context, seen map[string]bool) (pages []*page, err error) {
	for _, ref := range s.listing.pages {
		if _, err := s.page(ctx, ref); err != nil {
			return nil, err
		}
	}
	for ref, p := range s.pages {
		if !seen[ref] && len(p.entries) > 0 {
			pages = append(pages, p)
		}
	}
	slices.SortFunc(pages, func(a, b *page) int {
		return cmp.Or(cmp.Compare(a.entries[0].step, b.entries[0].step), cmp.Compare(a.ref, b.ref))
	})
	return pages, nil
}

// unlisted returns the archive's texts that are not among those listed, sorted by reference.
func (s *search) unlisted(listed []located) []located {
	taken := s.perRow()
	loose := map[id]bool{}
	for _, e := range listed {
		if e.at == nowhere {
			loose[e.id] = true
		} else {
			taken[e.at.segment][e.at.row] = true
		}
	}
	entries, unknown := make([]located, 0, len(s.places)), &Origin{}
	for i, p := range s.segments {
		for j, r := range p.texts {
			if at := (place{int32(i), int32(j)}); !taken[i][j] && s.places[r.id] == at {
				entries = append(entries, located{scopeEntry{id: r.id, origin: unknown}, at})
			}
		}
	}
	for _, text := range s.listing.texts {
		if s.placeOf(text) == nowhere && !loose[text] {
			entries = append(entries, located{scopeEntry{id: text, origin: unknown}, nowhere})
		}
	}
	slices.SortFunc(entries, func(a, b located) int { return cmp.Compare(a.id, b.id) })
	return entries
}

// perRow returns a flag for each text of each segment.
func (s *search) perRow() [][]bool {
	flags := make([][]bool, len(s.segments))
	for i, p := range s.segments {
		flags[i] = make([]bool, len(p.texts))
	}
	return flags
}

// page returns a page of the catalog. One that is missing or damaged is empty, and has no parent.
func (s *search) page(ctx context.Context, ref string) (*page, error) {
	if p, ok := s.pages[ref]; ok {
		return p, nil
	}
	text, err := s.get(ctx, ref)
	if err != nil && !errors.Is(err, archive.ErrNotFound) {
		return nil, err
	}
	p := &page{ref: ref}
	if decoded, err := archive.DecodePage(text); err == nil {
		p.parent = decoded.Parent
		for _, e := range decoded.Entries {
			if text, ok := idOf(e.Ref); ok {
				p.entries = append(p.entries, scopeEntry{text, &Origin{e.Source, e.Name}, max(e.Step, 0)})
			}
		}
		s.fetched = append(s.fetched, *p)
	}
	s.pages[ref] = p
	return p, nil
}
