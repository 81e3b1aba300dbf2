package digest

import (
	"slices"
	"sort"
)

// Without returns a story without the entries for which gone is true. The next entry that stays
// after them is marked as following a gap.
func Without(story []Entry, gone func(i int) bool) []Entry {
	var kept []Entry
	gap := false
	for i, e := range story {
		if gone(i) {
			gap = true
			continue
		}
		e.Gap, gap = e.Gap || gap, false
		kept = append(kept, e)
	}
	return kept
}

// Shrink returns the digest with as little removed as brings it within room tokens. Excerpts go
// first, then sources, and then what the agent said and did, the oldest first in each case. If bare
// is set, the summary and then the user's older messages can go too.
func (d Digest) Shrink(room int, bare bool, count func(string) int) Digest {
	most := 2*len(d.Sources) + len(d.Story) + 1
	return d.less(sort.Search(most, func(n int) bool { return count(d.less(n, bare).String()) <= room }), bare)
}

// less returns the digest without its n least valuable items.
func (d Digest) less(n int, bare bool) Digest {
	take := func(of int) int {
		taken := min(n, of)
		n -= taken
		return taken
	}
	d.Sources = slices.Clone(d.Sources)
	for i := len(d.Sources) - take(len(d.Sources)); i < len(d.Sources); i++ {
		d.Sources[i].Wrote, d.Sources[i].Saw = nil, nil
	}
	d.Sources = d.Sources[:len(d.Sources)-take(len(d.Sources))]
	d.Story = Without(d.Story, func(i int) bool {
		e := &d.Story[i]
		return e.Kind != User && !e.Pinned && !e.Latest && !e.Whole && take(1) == 1
	})
	if !bare {
		return d
	}
	if take(1) == 1 {
		d.Summary, d.Ahead = "", 0
	}
	d.Story = Without(d.Story, func(i int) bool { return !d.Story[i].Pinned && !d.Story[i].Latest && take(1) == 1 })
	return d
}
