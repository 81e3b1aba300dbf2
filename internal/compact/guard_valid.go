package compact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// This file has the rules that keep a request valid.

func (c *comparison) empty() string {
	if emptyMessages(c.after.messages) > emptyMessages(c.before.messages) {
		return "a message has no parts"
	}
	return c.after.find("blank text", func(_ *llm.Message, p *llm.Part) bool {
		blankResult := p.Kind == llm.KindResult && len(p.Media) == 0 && strings.TrimSpace(p.Text) == ""
		return (history.IsBlank(*p) || blankResult) && c.before.parts().Count(p) == 0
	})
}

func emptyMessages(messages []llm.Message) (n int) {
	for _, m := range messages {
		if len(m.Parts) == 0 {
			n++
		}
	}
	return n
}

func (c *comparison) calls() string {
	// A result that only leaves calls out has them in their order, which is quick to see.
	was, is := history.CallsIn(c.before.messages).Parts, history.CallsIn(c.after.messages).Parts
	for ; len(was) > 0 && len(is) > 0; was = was[1:] {
		if history.KeyOf(was[0]) == history.KeyOf(is[0]) {
			is = is[1:]
		}
	}
	if len(is) == 0 {
		return ""
	}
	return c.after.find("a call was invented or changed", func(_ *llm.Message, p *llm.Part) bool {
		return p.Kind == llm.KindCall && c.after.parts().Count(p) > c.before.parts().Count(p)
	})
}

func (c *comparison) pairs() string {
	if notes := history.Repair(c.after.messages, c.rules).Notes; len(notes) > 0 {
		return fmt.Sprintf("message %d: %s", notes[0].Message, notes[0].Fault)
	}
	was, is := history.ServerParts(c.before.messages), history.ServerParts(c.after.messages)
	return c.after.find("a server tool's use and result were parted", func(_ *llm.Message, p *llm.Part) bool {
		return p.Kind == llm.KindOpaque && was[p.ID]%2 == 0 && is[p.ID]%2 == 1
	})
}

func (c *comparison) reasoning() string {
	edited := c.after.find("signed content or reasoning was edited", func(_ *llm.Message, p *llm.Part) bool {
		return (p.Kind == llm.KindReasoning || p.Signature != "") && c.before.parts().Count(p) == 0
	})
	if edited != "" || c.rules.BoundReasoning || !history.Reasoned(c.before.messages) {
		return edited
	}
	// A part that is only ever seen in a reply with reasoning must come with that whole reply.
	var hasher history.Hasher
	plain, reasoned := make(history.Census, len(c.before.Steps)), map[history.Hash]bool{}
	for _, s := range c.before.Steps {
		if reply := c.before.messages[s.Start:s.Reply]; history.Reasoned(reply) {
			reasoned[hasher.Run(reply)] = true
		} else {
			plain.Add(reply)
		}
	}
	bound := func(m llm.Message) bool {
		return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return plain.Count(&p) == 0 && c.before.parts().Count(&p) > 0 })
	}
	for _, s := range c.after.Steps {
		if reply := c.after.messages[s.Start:s.Reply]; slices.ContainsFunc(reply, bound) && !reasoned[hasher.Run(reply)] {
			return fmt.Sprintf("message %d: only part of a reply with reasoning was kept", s.Start)
		}
	}
	return ""
}

func (c *comparison) order() string {
	var last int32
	for i := c.after.First; i < len(c.after.messages); i++ {
		m := &c.after.messages[i]
		if from := m.From.Message; m.Role == llm.RoleAssistant && from > 0 {
			if from <= last {
				return fmt.Sprintf("message %d is out of order", i)
			}
			last = from
		}
	}
	if c.after.misplacedSystem() > c.before.misplacedSystem() {
		return "a system message does not stand between a user's turn and a reply"
	}
	return ""
}

func (s *side) misplacedSystem() (n int) {
	messages, from := s.messages, 1
	if s.Resumed {
		from = s.First // OpenAI's compaction item has the system role, and the digest follows it.
	}
	for i := from; i < len(messages); i++ {
		if messages[i].Role == llm.RoleSystem && messages[i-1].Role == llm.RoleAssistant ||
			messages[i].Role == llm.RoleUser && messages[i-1].Role == llm.RoleSystem && messages[0].Role != llm.RoleSystem {
			n++
		}
	}
	return n
}
