package winnow

// calls pairs the calls of one reply with their results. Ids count only inside
// the step, because servers reuse them, and some providers have none.
type calls struct {
	parts    []*Part
	answered []bool
	// open lists the unanswered calls by id and by id with name, oldest first.
	// It is built only if results come out of order.
	open map[callKey][]int
	next int // the first unanswered call
}

type callKey struct {
	id, name string
	named    bool
}

func callsIn(reply []Message) calls {
	var c calls
	for i := range reply {
		for j := range reply[i].Parts {
			if p := &reply[i].Parts[j]; p.Kind == KindCall {
				c.parts = append(c.parts, p)
			}
		}
	}
	c.answered = make([]bool, len(c.parts))
	return c
}

// answer returns the index of the call that a result answers, or -1, and whether
// that call had a result already.
func (c *calls) answer(result *Part) (at int, again bool) {
	for c.next < len(c.parts) && c.answered[c.next] {
		c.next++
	}
	var first *Part
	if c.next < len(c.parts) {
		first = c.parts[c.next]
	}
	if first != nil && first.ID == result.ID && (result.ID != "" || result.Name == first.Name) {
		return c.take(c.next)
	}
	c.index()
	byID := callKey{id: result.ID}
	for _, key := range []callKey{{result.ID, result.Name, true}, byID, {"", result.Name, true}} {
		list := c.open[key]
		// The last stays listed, for a result that comes twice.
		for len(list) > 1 && c.answered[list[0]] {
			list = list[1:]
		}
		if len(list) > 0 {
			if c.open[key] = list; !c.answered[list[0]] {
				return c.take(list[0])
			}
		}
	}
	if first != nil && !first.Pending && (first.ID == "" || result.ID == "") {
		return c.take(c.next)
	}
	if list := c.open[byID]; len(list) > 0 {
		return list[0], true
	}
	return -1, false
}

func (c *calls) hasID(id string) bool {
	c.index()
	return len(c.open[callKey{id: id}]) > 0
}

func (c *calls) take(at int) (int, bool) {
	c.answered[at] = true
	return at, false
}

func (c *calls) index() {
	if c.open != nil {
		return
	}
	c.open = make(map[callKey][]int, 2*len(c.parts))
	for i, p := range c.parts {
		for _, key := range []callKey{{p.ID, p.Name, true}, {id: p.ID}} {
			c.open[key] = append(c.open[key], i)
		}
	}
}

// pairing is how the calls and results of a whole history belong together.
type pairing struct {
	steps []stepPairs
	// links join the step of a call to the later one that holds its result.
	links [][2]int
	// waiting says that some call's result may yet come in a later step.
	waiting bool
}

type stepPairs struct {
	Step
	calls calls
	// faults are the results that cannot stay as they are.
	faults map[*Part]fault
	// misplaced says that something stands between the calls and a result.
	misplaced bool
}

type fault int

const (
	orphaned fault = iota + 1 // it has no call
	doubled                   // a later result answers the same call
)

// pair takes messages from the start of a step. The first of its steps has an
// empty reply if they do not start with one.
func pair(messages []Message, provider Provider) pairing {
	var all pairing
	// Calls whose result may come in a later step: the step and the call, by id.
	waiting := map[string][2]int{}
	for at := 0; at < len(messages); {
		s := stepPairs{Step: stepAt(messages, at)}
		s.calls = callsIn(messages[s.Start:s.Reply])
		results := make([]*Part, len(s.calls.parts))
		interrupted := false
		for i := s.Reply; i < s.End; i++ {
			m := &messages[i]
			for j := range m.Parts {
				p := &m.Parts[j]
				if p.Kind != KindResult {
					interrupted = interrupted || provider != Gemini || !m.has(KindResult)
					continue
				}
				if w, late := waiting[p.ID]; late && !s.calls.hasID(p.ID) {
					all.steps[w[0]].calls.answered[w[1]] = true
					all.links = append(all.links, [2]int{w[0], len(all.steps)})
					delete(waiting, p.ID)
					continue
				}
				call, again := s.calls.answer(p)
				if call < 0 {
					s.fault(p, orphaned)
					continue
				}
				if again {
					s.fault(results[call], doubled)
				}
				results[call] = p
				s.misplaced = s.misplaced || interrupted && provider != OpenAIResponses
			}
		}
		for i, p := range s.calls.parts {
			if !s.calls.answered[i] && (p.Pending || provider == OpenAIResponses) {
				waiting[p.ID] = [2]int{len(all.steps), i}
			}
		}
		all.steps, at = append(all.steps, s), s.End
	}
	all.waiting = len(waiting) > 0
	return all
}

func (s *stepPairs) fault(result *Part, f fault) {
	if s.faults == nil {
		s.faults = map[*Part]fault{}
	}
	s.faults[result] = f
}

// unanswered returns the calls that have no result and are not waiting for one.
func (s *stepPairs) unanswered() []*Part {
	var open []*Part
	for i, p := range s.calls.parts {
		if !s.calls.answered[i] && !p.Pending {
			open = append(open, p)
		}
	}
	return open
}

func (s *stepPairs) broken() bool {
	return s.misplaced || len(s.faults) > 0 || len(s.unanswered()) > 0
}
