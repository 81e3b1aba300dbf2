package recall

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/winnow/winnow/internal/archive"
)

// The index finds which passages of an archive hold a term or a string, without reading the
// archive's texts.
//
// The index is a cache. A search builds what is missing and saves it in the archive as notes, so that
// the next search reads little, in whichever process it runs. Which notes exist changes how much a
// search reads, but not what it finds.
//
// A store cannot delete a note. So the index is a set of segments that never change, and nothing is
// written that would make all the notes so far larger than the texts that they cover.

// Archive is one conversation's removed texts and notes.
type Archive interface {
	// Get returns a text, or an error that wraps storage.ErrNotFound.
	Get(ctx context.Context, ref string) (string, error)
	// Refs lists the references, sorted.
	Refs(ctx context.Context) ([]string, error)
	// Put adds texts by reference. Only notes are written through it.
	Put(ctx context.Context, texts map[string]string) error
}

// searchIndex is the index of one archive. It is safe for concurrent use. Between searches it keeps only
// some references, within [MaxHeldBytes].
type searchIndex struct {
	archive Archive
	last    atomic.Pointer[listing]
}

// newIndex returns the index of an archive, and does no I/O.
func newIndex(a Archive) *searchIndex { return &searchIndex{archive: a} }

// indexQuery says what to look up, and in which texts.
type indexQuery struct {
	// Version must change whenever something may have been archived.
	Version int
	// Page is the newest catalog page of the history to search. With catalog.Unknown, or a page that
	// descends from it, the whole archive is searched.
	Page string
	// Skip lists the sources whose texts are left out. The source of a text that no page lists is "".
	Skip  []archive.Source
	Terms []string
	// Exact is a string of at most maxExact bytes to look for in any case, or "".
	Exact string
}

// listing is the part of an archive's references that a search needs. Listing a large archive takes
// longer than searching it, so the last one is kept.
type listing struct {
	version int
	page    string
	// directories is sorted with the latest generation first.
	directories []string
	// texts and pages are sorted, and hold at least those that no directory covers.
	texts []id
	pages []string
}

// MaxHeldBytes is the most that an Index keeps between searches.
const MaxHeldBytes = 64 << 10

// A note's reference takes 32 bytes and a string's header.
const bytesPerNote, bytesPerText = 48, 8

// Find answers a query. An error means that the archive could not be read, or that ctx ended.
func (x *searchIndex) Find(ctx context.Context, q indexQuery) (*Found, error) {
	s, err := x.open(ctx, q)
	if err != nil {
		return nil, err
	}
	texts, err := s.scope(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.cover(ctx, texts); err != nil {
		return nil, err
	}
	found := s.found(texts)
	s.merge(ctx)
	x.last.Store(s.remainder())
	return found, nil
}

// search is the state of one call of Find.
type search struct {
	archive Archive
	query   indexQuery
	listing *listing

	segments []*probed
	// saved lists the segments that are in the archive, and damaged those that could not be read.
	saved   []*segment
	damaged []string
	// places says where each text is among the segments.
	places map[id]place
	// unsaved has the texts whose segment exists only for this search.
	unsaved map[id]bool
	// pages has the catalog's pages by reference, and fetched those that no directory has a copy of.
	pages   map[string]*page
	fetched []page
	// textBytes is the size of the texts in saved segments, and spent that of all the notes that have
	// been written for them.
	textBytes, spent int
}

// place says which row of which segment a text has.
type place struct{ segment, row int32 }

// nowhere is the place of a text that no segment has.
var nowhere = place{-1, -1}

func (s *search) placeOf(text id) place {
	if at, ok := s.places[text]; ok {
		return at
	}
	return nowhere
}

// get reads from the archive. It checks ctx, which a store in memory does not.
func (s *search) get(ctx context.Context, ref string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	text, err := s.archive.Get(ctx, ref)
	if err != nil {
		return "", fmt.Errorf("read ref %s: %w", ref, err)
	}
	return text, nil
}

// remainder returns the listing for the next search, or nil if it is too large to keep. Its strings
// are copies, so that they keep nothing larger alive.
func (s *search) remainder() *listing {
	l := &listing{version: s.listing.version, page: s.listing.page}
	copied := map[string]bool{}
	for _, segment := range s.saved {
		l.directories = append(l.directories, strings.Clone(segment.ref))
		for _, p := range segment.pages {
			copied[p.ref] = true
		}
	}
	slices.Sort(l.directories)
	slices.Reverse(l.directories)
	for _, text := range s.listing.texts {
		if _, placed := s.places[text]; !placed || s.unsaved[text] {
			l.texts = append(l.texts, text)
		}
	}
	for _, ref := range s.listing.pages {
		if !copied[ref] {
			l.pages = append(l.pages, strings.Clone(ref))
		}
	}
	if bytesPerNote*(cap(l.directories)+cap(l.pages))+bytesPerText*cap(l.texts) > MaxHeldBytes {
		return nil
	}
	return l
}
