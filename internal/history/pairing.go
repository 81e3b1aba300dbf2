package history

import (
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// Pairing is how the calls and the results of a whole history belong together.
type Pairing struct {
	Steps []PairedStep
	// Links joins the step of a call to the later step that holds its result.
	Links [][2]int
	// Waiting says that the result of some call may yet come in a later step.
	Waiting bool
}

// PairedStep is a step with its calls matched to their results.
type PairedStep struct {
	Step
	Calls Calls
	// Faults lists the results that cannot stay as they are.
	Faults map[*llm.Part]Fault
	// Misplaced says that something stands between the calls and a result, where
	// the provider forbids that.
	Misplaced bool
}

// Fault is what is wrong with a result.
type Fault int

const (
	// Orphaned is a result that has no call.
	Orphaned Fault = iota + 1
	// Doubled is a result whose call is answered again later.
	Doubled
)

// Pair matches calls with results. The messages must begin at the start of a step
// or of the history. In the latter case the first step has an empty reply.
func Pair(messages []llm.Message, rules provider.Rules) Pairing {
	all := Pairing{Steps: make([]PairedStep, 0, len(messages)/2+1)}
	// waiting holds the step and the call, by id, whose result may come in a later step.
	waiting := map[string][2]int{}
	for at := 0; at < len(messages); {
		s := PairedStep{Step: StepAt(messages, at)}
		s.Calls = CallsIn(messages[s.Start:s.Reply])
		results := make([]*llm.Part, len(s.Calls.Parts))
		interrupted := false
		for i := s.Reply; i < s.End; i++ {
			m := &messages[i]
			for j := range m.Parts {
				p := &m.Parts[j]
				if p.Kind != llm.KindResult {
					interrupted = interrupted || !rules.TextAmongResults || !Has(m, llm.KindResult)
					continue
				}
				if w, late := waiting[p.ID]; late && !s.Calls.hasID(p.ID) {
					all.Steps[w[0]].Calls.Answered[w[1]] = true
					all.Links = append(all.Links, [2]int{w[0], len(all.Steps)})
					delete(waiting, p.ID)
					continue
				}
				call, again := s.Calls.Answer(p)
				if call < 0 {
					s.fault(p, Orphaned)
					continue
				}
				if again {
					s.fault(results[call], Doubled)
				}
				results[call] = p
				s.Misplaced = s.Misplaced || interrupted && !rules.LateResults
			}
		}
		for i, p := range s.Calls.Parts {
			if !s.Calls.Answered[i] && (p.Pending || rules.LateResults) {
				waiting[p.ID] = [2]int{len(all.Steps), i}
			}
		}
		all.Steps, at = append(all.Steps, s), s.End
	}
	all.Waiting = len(waiting) > 0
	return all
}

func (s *PairedStep) fault(result *llm.Part, f Fault) {
	if s.Faults == nil {
		s.Faults = map[*llm.Part]Fault{}
	}
	s.Faults[result] = f
}

// Unanswered returns the calls that have no result and are not waiting for one.
func (s *PairedStep) Unanswered() []*llm.Part {
	var open []*llm.Part
	for i, p := range s.Calls.Parts {
		if !s.Calls.Answered[i] && !p.Pending {
			open = append(open, p)
		}
	}
	return open
}

// Broken reports whether a provider would refuse the step as it is.
func (s *PairedStep) Broken() bool {
	return s.Misplaced || len(s.Faults) > 0 || len(s.Unanswered()) > 0
}
