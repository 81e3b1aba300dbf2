package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// carriedShare is the percentage of the window that system messages from removed steps
// may fill. Without a bound, one at every turn would fill all of it in the end.
const carriedShare = 20

// carry returns what stays, in room tokens, of the system messages of removed steps.
//
// Where roles must alternate, they go out as one message, and a harness that feeds the request
// back hands them in as one. They are therefore compared part by part, and joined here. Pinned
// messages are left as they are, so that a pin neither spreads nor is lost.
func (j Job) carry(system []llm.Message, room int) []llm.Message {
	if !j.Alternates {
		return j.newestCopies(system, room)
	}
	var apart, joined []llm.Message
	for _, m := range system {
		if m.Pinned {
			apart = append(apart, m)
			continue
		}
		for part := range slices.Chunk(m.Parts, 1) {
			m.Parts = part
			apart = append(apart, m)
		}
	}
	for _, m := range j.newestCopies(apart, room) {
		if last := len(joined) - 1; last >= 0 && !joined[last].Pinned && !m.Pinned {
			joined[last].Parts = slices.Concat(joined[last].Parts, m.Parts)
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}

// newestCopies returns the newest copy of each system message, as far as room tokens allow.
// The last message may take twice the room by itself. Messages that are pinned, or that
// hold a provider's state, stay whatever the room.
func (j Job) newestCopies(system []llm.Message, room int) []llm.Message {
	var out []llm.Message
	var hasher history.Hasher
	seen := map[history.Hash]bool{}
	for _, m := range slices.Backward(system) {
		holdsState := history.Has(&m, llm.KindOpaque)
		key := m
		// Two of these may not be adjacent, and the newer one overrides the older.
		if holdsState && m.Parts[0].Name == "configuration_update" {
			key = history.Say(llm.RoleSystem, m.Parts[0].Name)
		}
		sum, cost := hasher.Sum(&key), j.Meter.Messages(m)
		if !seen[sum] && (cost <= room || len(seen) == 0 && cost <= 2*room || holdsState || history.HasPin(&m)) {
			out, room = append(out, m), room-cost
		}
		seen[sum] = true
	}
	slices.Reverse(out)
	return out
}
