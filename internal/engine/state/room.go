package state

import (
	"cmp"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/llm"
)

// NoWindow stands for a window that nobody knows. No request reaches it, so nothing is compacted until a
// refusal teaches a limit.
const NoWindow = 1 << 30

// Room is what the window, the input limit and the output limit together leave for a prompt.
type Room struct {
	// Tokens is the most that the prompt may have. Window is the limit before the reserve is taken off.
	Tokens, Window int
	Source         compaction.WindowSource
	// Ceiling says that the output limit is too large to be left free.
	Ceiling bool
}

// Room returns the room of the last request, given the window that the conversation was made with, which
// may be 0, and the limits that have been learnt.
func (s *State) Room(madeWith int, learnt Limits) Room {
	set, own := cmp.Or(s.Policy.Window, s.Window, madeWith), s.Model
	if set > own.Window {
		own = llm.ModelLimits{Window: set} // The user may know of a larger window than the table does.
	}
	hard := lowest(own.Window, learnt.Tokens)
	r := Room{Window: lowest(set, hard), Source: compaction.WindowFromTable}
	// Some agents ask for all that the window has left, and so for less as the history grows. What they ask
	// for stays a ceiling, or the room would follow the history and every request would be at its limit.
	reserve := s.Reserve
	if r.Ceiling = reserve > hard/4*3 || s.Ceiling && reserve > hard/4; r.Ceiling {
		reserve = hard / 4
	}
	r.Tokens = lowest(hard-reserve, own.Input, learnt.Input)
	if set > 0 {
		// Below the model's own window, a long reply goes into the room that the user has left unused.
		r.Tokens = min(r.Tokens, set-min(reserve, set/4))
	}
	switch {
	case r.Window == learnt.Tokens || r.Tokens == learnt.Input:
		r.Source = compaction.WindowLearnt
	case set > 0:
		r.Source = compaction.WindowSet
	case own.Window == 0:
		r.Source = compaction.WindowUnknown
	case own.FromServer:
		r.Source = compaction.WindowFromServer
	}
	return r
}

// Known returns the room in tokens, or 0 if it is not known.
func (r Room) Known() int {
	if r.Source == compaction.WindowUnknown {
		return 0
	}
	return r.Tokens
}

// lowest returns the lowest of the limits that are known.
func lowest(limits ...int) int {
	low := NoWindow
	for _, limit := range limits {
		low = min(low, cmp.Or(limit, low))
	}
	return low
}
