package digest

import (
	"regexp"
	"slices"
	"sort"

	"github.com/winnow/winnow/internal/clip"
)

const (
	// Quotes of up to shortQuote bytes are kept whole or not at all, and none
	// but a pinned or the newest one is kept at over longQuote.
	shortQuote, longQuote = 600, 6000
	// quoteTokens is the cost of a quote's fence.
	quoteTokens = 4
)

// rule finds wording that tends to mark a standing instruction. It only decides
// which messages go last when there is no room for all, so a miss costs little.
var rule = regexp.MustCompile(`(?i)\b(always|never|must|don.?t|do not|only|avoid|remember|rule|from now on|make sure)\b`)

// Shorten cuts the quote to about n bytes. keep archives the whole and returns its reference.
func (q *Quote) Shorten(n int, keep func(string) string) {
	// The slack keeps a quote from being cut again for the sake of its ellipsis.
	if len(q.Text) <= n+n/8 {
		return
	}
	if !q.Short {
		q.Short, q.Ref = true, keep(q.Text)
	}
	q.Text = clip.Around(q.Text, n)
}

// TrimUser brings the user's messages within room tokens, apart from those
// that are pinned or newest. Long ones are shortened, oldest first, once they
// pass half of the room; whole messages go only when all of it is full.
func (d *Digest) TrimUser(room int, count func(string) int, keep func(string) string) {
	d.User = slices.Clone(d.User)
	cost, total := make([]int, len(d.User)), 0
	var free []int
	for i, q := range d.User {
		if !q.Pinned && !q.Newest {
			d.User[i].Shorten(longQuote, keep)
			cost[i] = count(d.User[i].Text) + quoteTokens
			free, total = append(free, i), total+cost[i]
		}
	}
	for _, size := range []int{2400, 1200, shortQuote, shortQuote / 3} {
		for _, i := range free {
			if q := &d.User[i]; total > room/2 && (q.Short || len(q.Text) > shortQuote) {
				q.Shorten(size, keep)
				now := count(q.Text) + quoteTokens
				total, cost[i] = total-cost[i]+now, now
			}
		}
	}
	last := map[string]int{}
	for i, q := range d.User {
		last[q.Text] = i
	}
	gone := make([]bool, len(d.User))
	for _, expendable := range []func(i int) bool{
		func(i int) bool { return last[d.User[i].Text] != i },
		func(i int) bool { return d.User[i].Short },
		func(i int) bool { return !rule.MatchString(d.User[i].Text) },
		func(int) bool { return true },
	} {
		for _, i := range free {
			if total > room && !gone[i] && expendable(i) {
				gone[i], total = true, total-cost[i]
				d.Omitted++
			}
		}
	}
	kept := d.User[:0]
	for i, q := range d.User {
		if !gone[i] {
			kept = append(kept, q)
		}
	}
	d.User = kept
}

// Shrink returns the digest with as little removed as brings it within room
// tokens: excerpts first, then sources, then the log, oldest first in each. If
// bare, the summary and then the user's older messages can go too.
func (d Digest) Shrink(room int, bare bool, count func(string) int) Digest {
	most := 2*len(d.Sources) + len(d.Log)
	if bare {
		most += 1 + len(d.User)
	}
	return d.without(sort.Search(most, func(n int) bool { return count(d.without(n).String()) <= room }))
}

// without returns the digest less its n least valuable items.
func (d Digest) without(n int) Digest {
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
	d.Log = d.Log[take(len(d.Log)):]
	if take(1) == 1 {
		d.Summary = ""
	}
	d.User = slices.DeleteFunc(slices.Clone(d.User), func(q Quote) bool {
		if q.Pinned || q.Newest || take(1) == 0 {
			return false
		}
		d.Omitted++
		return true
	})
	return d
}
