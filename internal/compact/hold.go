package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// hold clears dropped for the steps that must stay. If lenient is set, it also keeps
// the step of the newest user message when the digest cannot stand in for it.
func (j Job) hold(o history.Outline, dropped []bool, lenient bool) {
	first, newest := o.FirstInput(j.Messages), o.NewestUser(j.Messages)
	for i, s := range o.Steps {
		for at := s.Start; at < s.End; at++ {
			if m := &j.Messages[at]; pinsStep(m) || (at == first || lenient && at == newest) && !quotable(m) {
				dropped[i] = false
			}
		}
	}
	links := linksOf(j.Messages, o, dropped)
	for changed := true; changed; {
		changed = false
		// Going through the links forwards and then backwards settles a chain in one round.
		for n := range 2 * len(links) {
			if l := links[min(n, 2*len(links)-1-n)]; dropped[l[0]] != dropped[l[1]] {
				dropped[l[0]], dropped[l[1]], changed = false, false, true
			}
		}
		needed := j.TurnStarts.Needed(j.Messages, o, dropped)
		if needed < 0 && lenient {
			needed = newestUserNeeds(j.Messages, o, dropped, newest)
		}
		if needed >= 0 {
			dropped[needed], changed = false, true
		}
	}
}

// newestUserNeeds returns the step of the newest user message if dropping it would let
// an older message pass for the newest. Otherwise it returns -1.
func newestUserNeeds(messages []llm.Message, o history.Outline, dropped []bool, newest int) int {
	fromUser := func(m llm.Message) bool { return history.FromUser(&m) }
	olderStays := false
	for i, s := range o.Steps {
		if s.Holds(newest) && olderStays && dropped[i] {
			return i
		}
		olderStays = olderStays || !dropped[i] && slices.ContainsFunc(messages[s.Reply:s.End], fromUser)
	}
	return -1
}

// linksOf returns the pairs of steps that must stay or go together. It also clears
// dropped for a step that is still waiting for a result.
func linksOf(messages []llm.Message, o history.Outline, dropped []bool) [][2]int {
	pairs := history.Pair(messages[o.First:], provider.Rules{LateResults: true})
	links := pairs.Links
	opened := map[string]int{}
	for i, s := range pairs.Steps {
		for k, call := range s.Calls.Parts {
			dropped[i] = dropped[i] && (!call.Pending || s.Calls.Answered[k])
		}
		for id, n := range history.ServerParts(messages[o.Steps[i].Start:o.Steps[i].End]) {
			if from, ok := opened[id]; ok && n == 1 {
				links = append(links, [2]int{from, i})
				delete(opened, id)
			} else if n == 1 {
				// A server tool that the newest step leaves open will be answered in the next.
				opened[id], dropped[i] = i, dropped[i] && i < len(o.Steps)-1
			}
		}
	}
	slices.SortFunc(links, func(a, b [2]int) int { return a[0] - b[0] })
	return links
}

// quotable reports whether the digest can hold all that the user sent in m.
func quotable(m *llm.Message) bool {
	return m.Role == llm.RoleUser && !m.ToolOutput && !slices.ContainsFunc(m.Parts, func(p llm.Part) bool {
		return p.Kind == llm.KindMedia && !p.ToolOutput || p.Kind == llm.KindOpaque
	})
}

// pinsStep reports whether m has something pinned that can stay only in its step.
// Pinned words of the user's can move to the digest, and a system message is carried.
func pinsStep(m *llm.Message) bool {
	return m.Role != llm.RoleSystem && slices.ContainsFunc(m.Parts, func(p llm.Part) bool {
		return (m.Pinned || p.Pinned) && (p.Kind != llm.KindText || !history.IsUsers(m, &p))
	})
}
