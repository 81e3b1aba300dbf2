package history

import "github.com/winnow/winnow/llm"

// Calls pairs the calls of one reply with their results. An id counts only inside
// its step, because some servers reuse ids and some providers have none.
type Calls struct {
	Parts []*llm.Part
	// Answered[i] says that Parts[i] has a result.
	Answered []bool

	// open lists the unanswered calls, oldest first, by id and by id with name. It
	// is built only if results come out of order.
	open map[callKey][]int
	// next is the index of the first unanswered call.
	next int
}

type callKey struct {
	id, name string
	named    bool
}

// CallsIn returns the calls of a reply, none of them answered yet.
func CallsIn(reply []llm.Message) (c Calls) {
	c.reset(reply)
	return c
}

// reset is CallsIn in the memory that c has.
func (c *Calls) reset(reply []llm.Message) {
	*c = Calls{Parts: c.Parts[:0], Answered: c.Answered[:0]}
	for i := range reply {
		for j := range reply[i].Parts {
			if p := &reply[i].Parts[j]; p.Kind == llm.KindCall {
				c.Parts, c.Answered = append(c.Parts, p), append(c.Answered, false)
			}
		}
	}
}

// Answer marks the call that a result answers, and returns its index, or -1 if
// there is none. It also reports whether that call had a result already.
func (c *Calls) Answer(result *llm.Part) (at int, again bool) {
	for c.next < len(c.Parts) && c.Answered[c.next] {
		c.next++
	}
	var first *llm.Part
	if c.next < len(c.Parts) {
		first = c.Parts[c.next]
	}
	if first != nil && first.ID == result.ID && (result.ID != "" || result.Name == first.Name) {
		return c.take(c.next)
	}
	c.index()
	byID := callKey{id: result.ID}
	for _, key := range []callKey{{result.ID, result.Name, true}, byID, {"", result.Name, true}} {
		list := c.open[key]
		// The last call stays listed, so that a result which comes twice is recognised.
		for len(list) > 1 && c.Answered[list[0]] {
			list = list[1:]
		}
		if len(list) > 0 {
			if c.open[key] = list; !c.Answered[list[0]] {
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

func (c *Calls) hasID(id string) bool {
	c.index()
	return len(c.open[callKey{id: id}]) > 0
}

func (c *Calls) take(at int) (int, bool) {
	c.Answered[at] = true
	return at, false
}

func (c *Calls) index() {
	if c.open != nil {
		return
	}
	c.open = make(map[callKey][]int, 2*len(c.Parts))
	for i, p := range c.Parts {
		for _, key := range []callKey{{p.ID, p.Name, true}, {id: p.ID}} {
			c.open[key] = append(c.open[key], i)
		}
	}
}

// ServerParts counts the opaque parts that have each id. The use of a server's tool
// and its result share one.
func ServerParts(messages []llm.Message) map[string]int {
	counts := map[string]int{}
	for i := range messages {
		for _, p := range messages[i].Parts {
			if p.Kind == llm.KindOpaque && p.ID != "" {
				counts[p.ID]++
			}
		}
	}
	return counts
}
