package recall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/archive"
)

// open reads the saved segments, and looks the query up in each.
func (x *searchIndex) open(ctx context.Context, q indexQuery) (*search, error) {
	if l := x.last.Load(); l != nil && l.version == q.Version && (l.page == q.Page || q.Page == archive.Unknown) {
		// The kept listing lacks the texts of a segment that has since been lost.
		if s, err := x.read(ctx, q, l); err != nil || len(s.damaged) == 0 {
			return s, err
		}
	}
	refs, err := x.archive.Refs(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the archive: %w", err)
	}
	l := &listing{version: q.Version, page: q.Page}
	for _, ref := range refs {
		switch {
		case archive.IsRef(ref):
			text, _ := idOf(ref)
			l.texts = append(l.texts, text)
		case isDirectory(ref):
			l.directories = append(l.directories, ref)
		case archive.Catalog.Owns(ref):
			l.pages = append(l.pages, ref)
		}
	}
	slices.Sort(l.texts)
	slices.Reverse(l.directories)
	return x.read(ctx, q, l)
}

// read starts a search from a listing. It takes the newest directory first, because that may replace
// older ones. The segments are read one by one: a folder store locks for each read, and time that a
// read spends behind another would count against the store's health.
func (x *searchIndex) read(ctx context.Context, q indexQuery, l *listing) (*search, error) {
	s := &search{archive: x.archive, query: q, listing: l, pages: map[string]*page{}, unsaved: map[id]bool{}}
	replaced, texts := map[string]bool{}, 0
	for _, ref := range l.directories {
		if replaced[ref] {
			continue
		}
		p, err := s.readSegment(ctx, ref)
		if errors.Is(err, errDamaged) || errors.Is(err, archive.ErrNotFound) {
			s.damaged = append(s.damaged, ref)
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, old := range p.replaces {
			replaced[old] = true
		}
		s.segments, texts = append(s.segments, p), texts+len(p.texts)
	}
	s.places = make(map[id]place, texts)
	for i, p := range s.segments {
		s.saved = append(s.saved, p.segment)
		s.textBytes += s.place(i)
		s.spent += p.inherited + p.noteBytes
		for j := range p.pages {
			s.pages[p.pages[j].ref] = &p.pages[j]
		}
	}
	return s, nil
}

func (s *search) readSegment(ctx context.Context, ref string) (*probed, error) {
	text, err := s.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	segment, err := decodeSegment(ref, text)
	if err != nil {
		return nil, err
	}
	return segment.probe(ctx, s.query, s.get)
}

// place notes where the texts of a segment are, and returns the size of those that were in no other.
// Two processes that index at the same time may both cover a text.
func (s *search) place(segment int) (size int) {
	for i, r := range s.segments[segment].texts {
		before := len(s.places)
		if s.places[r.id] = (place{int32(segment), int32(i)}); len(s.places) > before {
			size += r.size
		}
	}
	return size
}
