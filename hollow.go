package winnow

import "slices"

// hollow returns the messages of a step that has to stay, with no more of its reply
// than has to: the calls whose results are pinned, or else a note. It returns
// them as they are if the reply cannot be taken apart.
func hollow(step []Message) []Message {
	s := stepAt(step, 0)
	calls := callsIn(step[:s.Reply])
	gone, kept := map[*Part]bool{}, 0
	for i := s.Reply; i < len(step); i++ {
		for j := range step[i].Parts {
			p := &step[i].Parts[j]
			if p.Kind != KindResult {
				continue
			}
			at, _ := calls.answer(p)
			switch {
			case at < 0:
				return step // it answers an earlier step
			case step[i].Pinned || p.Pinned:
				kept++
			default:
				gone[p], gone[calls.parts[at]] = true, true
			}
		}
	}
	tied := slices.ContainsFunc(step[:s.Reply], func(m Message) bool { return m.anyPinned() || m.opensTurn || m.has(KindOpaque) })
	if tied || slices.Contains(calls.answered, false) || kept > 0 && reasoned(step[:s.Reply]) {
		return step
	}
	var out []Message
	if kept == 0 {
		out = append(out, Assistant(removedText))
	}
	for i, m := range step {
		m.Parts = nil
		for j := range step[i].Parts {
			if p := &step[i].Parts[j]; !gone[p] && (i >= s.Reply || p.Kind == KindCall) {
				m.Parts = append(m.Parts, *p)
			}
		}
		if len(m.Parts) > 0 {
			out = append(out, m)
		}
	}
	// With nothing after it, the note would run into the next reply.
	if out[len(out)-1].Role == RoleAssistant {
		return step
	}
	return out
}
