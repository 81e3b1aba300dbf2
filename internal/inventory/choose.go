package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/digest"
)

// The shares, in percent, of the room that the user's words and the summary leave.
// Names get the rest, and excerpts whatever names do not need.
const logShare, fileShare, excerptShare = 12, 8, 56

// Digest returns the digest with its log and sources chosen to bring it to at
// most room tokens. If its other sections leave little of that, they still get a
// little of what those leave of limit.
func (inv *Inventory) Digest(room, limit int) digest.Digest {
	d := inv.digest
	log := d.Log
	d.Log, d.Sources = nil, nil
	for _, q := range d.User {
		inv.show(q.Text)
	}
	inv.show(d.Summary)
	// The frame and the headings are paid for even if there is nothing else yet.
	const framing = 60
	core := inv.count(d.String()) + framing
	free := max(room-core, min(room/5, (limit-core)/8), 0)

	inv.warm()
	var spent int
	d.Log, spent = inv.chooseLog(log, free*logShare/100)
	for _, entry := range d.Log {
		inv.show(entry)
	}
	spent += inv.list(worked, free*fileShare/100)
	excerpts := inv.rankExcerpts()
	spent += inv.chooseExcerpts(excerpts, free*excerptShare/100)
	spent += inv.chooseNames(free - spent)
	spent += inv.chooseExcerpts(excerpts, free-spent)
	inv.list(latest, min(free-spent, free*fileShare/100))

	for _, s := range inv.sources {
		if s.chosen {
			s.Wrote, s.Saw = s.joined(true), s.joined(false)
			d.Sources = append(d.Sources, s.Source)
		}
	}
	slices.SortStableFunc(d.Sources, func(a, b digest.Source) int {
		return cmp.Or(cmp.Compare(min(len(b.Title), 1), min(len(a.Title), 1)), cmp.Compare(b.Step, a.Step))
	})
	return d
}

// opening returns the tokens that it costs to list a source that is not listed yet.
func (inv *Inventory) opening(s *source) int {
	if s.chosen {
		return 0
	}
	if s.cost == 0 {
		const labels = 6
		s.cost = inv.count(s.Heading()) + labels
	}
	return s.cost
}

func (inv *Inventory) open(s *source) {
	if !s.chosen {
		s.chosen = true
		inv.show(s.Title)
	}
}

// ranked sorts items by score, highest first, and leaves out those that score nothing.
func ranked[T any](items []T, score func(T) float64) []T {
	type scored struct {
		at    int
		score float64
	}
	order := make([]scored, 0, len(items))
	for i, item := range items {
		if s := score(item); s > 0 {
			order = append(order, scored{i, s})
		}
	}
	slices.SortFunc(order, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), b.at-a.at) })
	out := make([]T, len(order))
	for i, s := range order {
		out[i] = items[s.at]
	}
	return out
}

// worked scores the files most worked on.
func worked(s *source) float64 {
	if s.Step == 0 || !s.File {
		return 0
	}
	return s.warmth
}

// latest scores the latest sources whose output can be recalled.
func latest(s *source) float64 {
	if s.Mark == "" {
		return 0
	}
	return float64(s.Step)
}

// list lists the best sources, whether or not anything of them is kept.
func (inv *Inventory) list(score func(*source) float64, room int) (spent int) {
	for _, s := range ranked(inv.sources, score) {
		cost := inv.opening(s)
		if spent+cost > room {
			break
		}
		spent += cost
		inv.open(s)
	}
	return spent
}

// leastDensity is the value for each byte below which an excerpt is left out even
// if there is room: it would be paid for at every call. Old output of commands and
// files long since only read falls below it.
const leastDensity = 0.003

// rankExcerpts orders the excerpts by value for their size.
func (inv *Inventory) rankExcerpts() []*excerpt {
	return ranked(inv.excerpts, func(x *excerpt) float64 {
		if len(x.lines) == 0 {
			return 0
		}
		// Indentation costs about a token however deep it is, and so does a line's end.
		const framing, perLine = 8, 6
		bytes := framing
		for _, line := range x.lines {
			bytes += len(strings.TrimSpace(line)) + perLine
		}
		return inv.value(x)/float64(bytes) - leastDensity
	})
}

// freshShare is the percentage of an excerpt's lines that must not be shown
// already. A file that was read twice, or read and then edited, offers near copies.
const freshShare = 60

func (inv *Inventory) chooseExcerpts(candidates []*excerpt, room int) (spent int) {
	// So many that do not fit show that the room is as good as full.
	misses := 16
	for _, x := range candidates {
		if misses == 0 {
			break
		}
		all, fresh := 0, 0
		for _, line := range x.lines {
			if key := keyOf(line); key != "" {
				if all++; !inv.shown[key] {
					fresh++
				}
			}
		}
		if fresh == 0 || 100*fresh < freshShare*all {
			continue
		}
		text := strings.Join(x.lines, "\n")
		if cost := inv.count(text) + 2 + inv.opening(x.source); spent+cost <= room {
			spent, x.chosen = spent+cost, true
			inv.open(x.source)
			inv.show(text)
		} else {
			misses--
		}
	}
	return spent
}

// joined returns the chosen excerpts of one kind, with neighbours run together.
func (s *source) joined(wrote bool) []string {
	var runs [][]string
	var last *excerpt
	for _, x := range s.excerpts {
		if !x.chosen || x.wrote != wrote {
			continue
		}
		if last == nil || x.follows != last {
			runs = append(runs, nil)
		} else {
			runs[len(runs)-1] = append(runs[len(runs)-1], make([]string, min(x.gap, 2))...)
		}
		runs[len(runs)-1], last = append(runs[len(runs)-1], x.lines...), x
	}
	var out []string
	for _, lines := range runs {
		out = append(out, strings.TrimSuffix(strings.TrimPrefix(strings.Join(lines, "\n"), "…\n"), "\n…"))
	}
	return out
}

// nameTokens is about what a name costs.
const nameTokens = 4

func (inv *Inventory) chooseNames(room int) (spent int) {
	candidates := ranked(inv.ordered, func(n *name) float64 {
		if n.shown || n.source == nil {
			return 0
		}
		// Length counts for less than it costs, as long names are the harder to guess.
		return inv.worth(n) / float64(12+len(n.text))
	})
	// A source's heading costs as much as several names, so its first few are listed
	// with no source until there are enough to pay for it.
	talk := inv.source(talkTitle, false, 0)
	waiting := map[*source][]*name{}
	var chosen []*name
	spent = inv.opening(talk)
	for _, n := range candidates {
		if n.shown {
			continue
		}
		cost := inv.count(" " + n.text)
		if spent+cost > room {
			break
		}
		spent, chosen = spent+cost, append(chosen, n)
		if s := n.source; !s.chosen && s != talk {
			waiting[s] = append(waiting[s], n)
			if cost := inv.opening(s); len(waiting[s])*nameTokens >= cost && spent+cost <= room {
				spent += cost
				inv.open(s)
			}
		}
	}
	for _, n := range chosen {
		s := n.source
		if !s.chosen {
			s = talk
		}
		if s.chosen = true; n.used > 0 {
			s.Used = append(s.Used, n.text)
		} else {
			s.Seen = append(s.Seen, n.text)
		}
	}
	return spent
}
