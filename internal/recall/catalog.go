package recall

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
)

// listing is what the archive held when a page was the newest. Listing a large archive is slow, and only a
// compaction adds to it, so the last listing is kept.
type listing struct {
	newest string
	// refs is sorted. A store may have evicted texts that a page lists.
	refs  []string
	pages map[string]archive.CatalogPage
}

// list returns the listing for a page, and reads only the pages that the last one lacked.
func (s *Searcher) list(ctx context.Context, newest string) (*listing, error) {
	last := s.listing.Load()
	// A page that could not be written at first may have been since.
	if _, read := last.pages[newest]; read && last.newest == newest {
		return last, nil
	}
	refs, err := s.archive.Refs(ctx)
	if err != nil {
		return nil, fmt.Errorf("winnow: recall: list the archive: %w", err)
	}
	l := &listing{newest, refs, map[string]archive.CatalogPage{}}
	for _, ref := range refs {
		page, read := last.pages[ref]
		if !archive.Catalog.Owns(ref) {
			continue
		} else if !read {
			text, err := s.get(ctx, ref)
			if err != nil {
				return nil, err
			}
			page, _ = archive.DecodePage(text) // A damaged page is empty, and has no parent.
		}
		l.pages[ref] = page
	}
	s.listing.Store(l)
	return l, nil
}

// archived lists the texts that the archive has for a history, from the oldest page.
func (s *Searcher) archived(ctx context.Context, h History) (texts []text, _ error) {
	if h.Page == "" {
		return nil, nil
	}
	l, err := s.list(ctx, h.Page)
	if err != nil {
		return nil, err
	}
	var line [][]archive.CatalogEntry
	seen, ref := map[string]bool{}, h.Page
	for ; ref != "" && ref != archive.Unknown && !seen[ref]; ref = l.pages[ref].Parent {
		line, seen[ref] = append(line, l.pages[ref].Entries), true
	}
	if ref == archive.Unknown {
		line = append(line, l.unaccounted(h, seen))
	}
	for _, page := range slices.Backward(line) {
		for _, e := range page {
			if _, held := slices.BinarySearch(l.refs, e.Ref); held {
				texts = append(texts, text{CatalogEntry: e})
			}
		}
	}
	return texts, nil
}

// unaccounted lists what a digest may stand for if no known page says so: the texts that no page lists,
// and those on other pages that are no later than the digest.
func (l *listing) unaccounted(h History, known map[string]bool) (entries []archive.CatalogEntry) {
	listed, folded := map[string]bool{}, digest.Head(history.OpeningOf(h.Messages).Digest).Steps
	for _, ref := range slices.Sorted(maps.Keys(l.pages)) {
		for _, e := range l.pages[ref].Entries {
			if listed[e.Ref] = true; !known[ref] && (e.Step <= folded || h.Messages == nil) {
				entries = append(entries, e)
			}
		}
	}
	for _, ref := range l.refs {
		if archive.IsRef(ref) && !listed[ref] {
			entries = append(entries, archive.CatalogEntry{Ref: ref})
		}
	}
	return entries
}
