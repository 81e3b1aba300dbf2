package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// stripStep is for a step that has to stay because of a pin or an image. It removes
// everything from the reply but the calls whose results are pinned, and puts a note in
// place of a reply that has none. It returns the step as it is if the reply cannot be
// taken apart.
func (j Job) stripStep(step []llm.Message) []llm.Message {
	s := history.StepAt(step, 0)
	reply := step[:s.Reply]
	calls := history.CallsIn(reply)
	gone, pinned := map[*llm.Part]bool{}, 0
	for i := s.Reply; i < len(step); i++ {
		for k := range step[i].Parts {
			p := &step[i].Parts[k]
			if p.Kind != llm.KindResult {
				continue
			}
			switch at, _ := calls.Answer(p); {
			case at < 0:
				return step // The result answers an earlier step.
			case step[i].Pinned || p.Pinned:
				pinned++
			default:
				gone[p], gone[calls.Parts[at]] = true, true
			}
		}
	}
	tied := j.TurnStarts.In(reply) || history.AnyHas(reply, llm.KindOpaque) ||
		slices.ContainsFunc(reply, func(m llm.Message) bool { return history.HasPin(&m) })
	if tied || slices.Contains(calls.Answered, false) || pinned > 0 && history.Reasoned(reply) {
		return step
	}
	var out []llm.Message
	if pinned == 0 {
		out = append(out, history.Say(llm.RoleAssistant, history.StepsRemoved))
	}
	for i, m := range step {
		m.Parts = nil
		for k := range step[i].Parts {
			if p := &step[i].Parts[k]; !gone[p] && (i >= s.Reply || p.Kind == llm.KindCall) {
				m.Parts = append(m.Parts, *p)
			}
		}
		if len(m.Parts) > 0 {
			out = append(out, m)
		}
	}
	// If nothing followed the note, it would run into the next reply.
	if out[len(out)-1].Role == llm.RoleAssistant {
		return step
	}
	return out
}
