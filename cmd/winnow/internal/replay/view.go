package replay

import (
	"slices"

	"github.com/winnow/winnow"
)

// view knows which of the marks that actions need are in a request.
type view struct {
	needs *needs
	// first[id] is the place of the first message that holds a mark, counted from 1.
	// It is 0 for a mark that is nowhere, and inHead for one that the system prompt
	// or a tool's definition holds.
	first []int
	// seen lists the marks that are somewhere, in the order of their places, so
	// that the end of a request can be forgotten without a look at every mark.
	seen []int
}

const inHead = -1

// newView returns the view of a prompt's system prompt and tools, with no messages.
func (ns *needs) newView(p winnow.Prompt) *view {
	v := &view{needs: ns, first: make([]int, len(ns.ids))}
	v.seeText(inHead, p.System)
	for _, t := range p.Tools {
		v.seeText(inHead, t.Name+"\n"+t.Description+"\n"+t.Schema)
	}
	return v
}

// see adds the message at an index. The view must hold the messages before it.
func (v *view) see(index int, m winnow.Message) {
	for _, p := range m.Parts {
		v.seeText(index+1, p.Text)
	}
}

func (v *view) seeText(place int, text string) {
	for m := range marksOf(v.needs.seed, text) {
		if id, wanted := v.needs.ids[m.hash]; wanted && v.first[id] == 0 {
			v.first[id], v.seen = place, append(v.seen, id)
		}
	}
}

// truncate forgets all but the first n messages.
func (v *view) truncate(n int) {
	for last := len(v.seen) - 1; last >= 0 && v.first[v.seen[last]] > n; last-- {
		v.first[v.seen[last]], v.seen = 0, v.seen[:last]
	}
}

// shows reports whether the request holds every mark of n.
func (v *view) shows(n need) bool {
	return !slices.ContainsFunc(n.marks, func(id int) bool { return v.first[id] == 0 })
}

// canLose reports whether some mark of n is outside the system prompt and the
// tools, which no compaction removes.
func (v *view) canLose(n need) bool {
	return slices.ContainsFunc(n.marks, func(id int) bool { return v.first[id] != inHead })
}
