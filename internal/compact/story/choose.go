package story

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history/digest"
)

// These are percentages of the room. Listing files comes first, with more room for those that were changed,
// and excerpts come second. Names get
// what is left, and any room that they do not need goes back to excerpts.
const fileShare, editedShare, excerptShare = 8, 25, 80

// Choose returns the sources to list, which together take at most free tokens. They repeat nothing
// that d already shows.
func (inv *Inventory) Choose(d digest.Digest, free int) (sources []digest.Source) {
	inv.show(d.Summary)
	for _, e := range d.Story {
		inv.show(e.Text)
		inv.show(e.Output)
	}
	inv.warm()
	spent := inv.list(byChange, free*editedShare/100)
	spent += inv.list(byWarmth, free*fileShare/100-spent)
	excerpts := inv.rankExcerpts()
	spent += inv.chooseExcerpts(excerpts, min(free-spent, free*excerptShare/100))
	spent += inv.chooseNames(free - spent)
	spent += inv.chooseExcerpts(excerpts, free-spent)
	inv.list(byRecency, min(free-spent, free*fileShare/100))

	for _, s := range inv.sources {
		if s.chosen {
			s.Wrote, s.Saw = s.joined(true), s.joined(false)
			sources = append(sources, s.Source)
		}
	}
	slices.SortStableFunc(sources, func(a, b digest.Source) int { return cmp.Compare(b.Step, a.Step) })
	return sources
}

// headingCost returns the tokens that it costs to list a source that is not listed yet.
func (inv *Inventory) headingCost(s *source) int {
	if s.chosen {
		return 0
	}
	if s.cost == 0 {
		const labels = 6
		s.cost = inv.count(s.Heading()) + labels
	}
	return s.cost
}

func (inv *Inventory) include(s *source) {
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

// byWarmth scores a file by how much it is being worked on.
func byWarmth(s *source) float64 {
	if s.Step == 0 || !s.File {
		return 0
	}
	return s.warmth
}

// byChange scores a file that the agent made or changed by its last step.
func byChange(s *source) float64 {
	if !s.Edited {
		return 0
	}
	return float64(s.Step)
}

// byRecency scores a source by its last step, if its output can be identified.
func byRecency(s *source) float64 {
	if s.Mark == "" {
		return 0
	}
	return float64(s.Step)
}

// list includes the sources with the best scores, even those that have no excerpt or name to show.
// It returns the tokens that their headings take.
func (inv *Inventory) list(score func(*source) float64, room int) (spent int) {
	for _, s := range ranked(inv.sources, score) {
		cost := inv.headingCost(s)
		if spent+cost > room {
			break
		}
		spent += cost
		inv.include(s)
	}
	return spent
}

// leastDensity is the least value that an excerpt must have for each of its bytes. Below that, it
// is left out even if there is room, because it would be paid for at every call. That excludes the
// old output of commands, and files that were read long ago and never changed.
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

// freshShare is the percentage of an excerpt's lines that must be new to the request. Without it, a
// file that was read twice would be quoted twice.
const freshShare = 60

func (inv *Inventory) chooseExcerpts(candidates []*excerpt, room int) (spent int) {
	// Once this many excerpts have not fitted, the room is taken to be full.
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
		if cost := inv.count(text) + 2 + inv.headingCost(x.source); spent+cost <= room {
			spent, x.chosen = spent+cost, true
			inv.include(x.source)
			inv.show(text)
		} else {
			misses--
		}
	}
	return spent
}

// joined returns the chosen excerpts that the agent wrote, or else those that it saw. Excerpts that
// were neighbours become one.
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
		if n.shown || n.source == nil || n.guessable() {
			return 0
		}
		// A long name is penalised by less than it costs, because long names are harder to guess.
		return inv.worth(n) / float64(12+len(n.text))
	})
	// A name means little without the file or the command that it came from. A heading costs as much
	// as several names, so the names of a source wait until there are enough of them to pay for it.
	waiting := map[*source][]*name{}
	for _, n := range candidates {
		s := n.source
		waiting[s] = append(waiting[s], n)
		cost := inv.headingCost(s)
		if len(waiting[s])*nameTokens < cost/2 {
			continue
		}
		for _, n := range waiting[s] {
			cost += inv.count(" " + n.text)
		}
		if spent+cost > room {
			break
		}
		inv.include(s)
		for _, n := range waiting[s] {
			if n.used > 0 {
				s.Used = append(s.Used, n.text)
			} else {
				s.Seen = append(s.Seen, n.text)
			}
		}
		spent, waiting[s] = spent+cost, nil
	}
	return spent
}
