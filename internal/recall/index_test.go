package recall

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/archive"
)

// shelf is an archive that counts what is read from it.
type shelf struct {
	all              map[string]string
	readOnly         bool
	reads, textReads int
	// page is the newest catalog page, and steps counts the texts.
	page  string
	steps int
}

func (s *shelf) Get(_ context.Context, ref string) (string, error) {
	if s.reads++; archive.IsRef(ref) {
		s.textReads++
	}
	if text, ok := s.all[ref]; ok {
		return text, nil
	}
	return "", archive.ErrNotFound
}

func (s *shelf) Refs(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(s.all)), nil }

func (s *shelf) Put(_ context.Context, notes map[string]string) error {
	if s.readOnly {
		return errors.New("read only")
	}
	maps.Copy(s.all, notes)
	return nil
}

// compact archives texts and their page, as a compaction does.
func (s *shelf) compact(source archive.Source, texts ...string) {
	if s.all == nil {
		s.all = map[string]string{}
	}
	page := archive.CatalogPage{Parent: s.page}
	for _, text := range texts {
		s.steps++
		s.all[archive.Ref(text)] = text
		page.Entries = append(page.Entries, archive.CatalogEntry{Ref: archive.Ref(text), Source: source, Step: s.steps})
	}
	ref, text := page.Encode()
	s.all[ref], s.page = text, ref
}

// grow archives n texts of about 4 kB. Every tenth has the word "zebra" in it.
func (s *shelf) grow(n int) {
	texts := make([]string, n)
	for i := range texts {
		random := rand.New(rand.NewPCG(1, uint64(s.steps+i)))
		var text strings.Builder
		for range 700 {
			fmt.Fprintf(&text, "w%d ", random.IntN(3000))
		}
		if texts[i] = text.String(); (s.steps+i)%10 == 0 {
			texts[i] += "zebra"
		}
	}
	s.compact(archive.Output, texts...)
}

// zebras returns the steps of the texts that have the word, as a process that has just started finds them.
func (s *shelf) zebras(t *testing.T, q indexQuery) (steps []int) {
	t.Helper()
	s.reads, s.textReads, q.Terms = 0, 0, []string{"zebra"}
	found, err := newIndex(s).Find(t.Context(), q)
	require.NoError(t, err)
	for _, p := range found.Lists[0] {
		text, span := found.Texts[found.TextOf(int(p.Passage))], found.SpanOf(int(p.Passage))
		require.Contains(t, s.all[text.Ref()][span.From:span.To], "zebra")
		steps = append(steps, text.Step)
	}
	slices.Sort(steps)
	return steps
}

func (s *shelf) everyTenth() (steps []int) {
	for step := 1; step <= s.steps; step += 10 {
		steps = append(steps, step)
	}
	return steps
}

func (s *shelf) indexRefs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.all)), func(ref string) bool { return archive.IsRef(ref) || archive.Catalog.Owns(ref) })
}

func TestAGrowingIndexStaysRightSmallAndQuickToOpen(t *testing.T) {
	var s shelf
	for range 40 {
		s.grow(10)
		require.Equal(t, s.everyTenth(), s.zebras(t, indexQuery{Page: s.page}))
		text, notes := 0, 0
		for ref, content := range s.all {
			if archive.IsRef(ref) {
				text += len(content)
			} else if !archive.Catalog.Owns(ref) {
				notes += len(content)
			}
		}
		require.LessOrEqual(t, notes, text)
	}
	assert.Equal(t, s.everyTenth(), s.zebras(t, indexQuery{Page: s.page}))
	assert.Zero(t, s.textReads)
	assert.Less(t, s.reads, s.steps/4)
}

func TestTheAnswerDoesNotDependOnTheNotes(t *testing.T) {
	var s shelf
	s.grow(30)
	s.readOnly = true
	assert.Equal(t, s.everyTenth(), s.zebras(t, indexQuery{Page: s.page}))
	s.readOnly = false
	s.zebras(t, indexQuery{Page: s.page})

	sound := maps.Clone(s.all)
	require.NotEmpty(t, s.indexRefs())
	for _, ref := range slices.DeleteFunc(s.indexRefs(), func(ref string) bool { return !isDirectory(ref) && ref[len(ref)-1] > '3' }) {
		for _, damage := range []func(){func() { delete(s.all, ref) }, func() { s.all[ref] = s.all[ref][1:] }} {
			s.all = maps.Clone(sound)
			damage()
			require.Equal(t, s.everyTenth(), s.zebras(t, indexQuery{Page: s.page}), ref)
		}
	}
}

func TestASearchKeepsToItsHistoryAndItsSources(t *testing.T) {
	var s shelf
	s.compact(archive.User, "A zebra.")
	trunk := s.page
	s.compact(archive.User, "An abandoned zebra.")
	s.page = trunk
	s.compact(archive.Output, "A zebra from a tool.")
	const unlisted = "A zebra from the first release."
	s.all[archive.Ref(unlisted)] = unlisted

	assert.Equal(t, []int{1, 3}, s.zebras(t, indexQuery{Page: s.page}))
	assert.Equal(t, []int{1}, s.zebras(t, indexQuery{Page: s.page, Skip: []archive.Source{archive.Output}}))
	assert.Equal(t, []int{0, 1, 2, 3}, s.zebras(t, indexQuery{Page: archive.Unknown}))
}

func TestTheFilterMissesNoExactString(t *testing.T) {
	var s shelf
	s.grow(40)
	random, x, suspects := rand.New(rand.NewPCG(2, 2)), newIndex(&s), 0
	refs := slices.DeleteFunc(slices.Sorted(maps.Keys(s.all)), func(ref string) bool { return !archive.IsRef(ref) })
	const searches = 300
	for range searches {
		ref := refs[random.IntN(len(refs))]
		from := random.IntN(len(s.all[ref]))
		to := min(from+1+random.IntN(maxExact), len(s.all[ref]))
		found, err := x.Find(t.Context(), indexQuery{Page: s.page, Exact: strings.ToUpper(s.all[ref][from:to])})
		require.NoError(t, err)
		at := slices.IndexFunc(found.Suspects, func(suspect Suspect) bool { return suspect.Ref() == ref })
		require.GreaterOrEqual(t, at, 0)
		require.True(t, slices.ContainsFunc(found.Suspects[at].Spans, func(span Span) bool { return span.From <= from && to <= span.To }))
		suspects += len(found.Suspects)
	}
	assert.Less(t, suspects/searches, len(refs)/3, "the filter rules most texts out")
}
