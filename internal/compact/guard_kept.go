package compact

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// This file has the rules about what a request must still hold.

func (c *comparison) opening() string {
	was := history.WithDigest(c.before.messages[:c.before.Opening], "")
	is := history.WithDigest(c.after.messages[:c.after.First], "")
	if len(is) < len(was) {
		return "the opening is incomplete"
	}
	for i := range was {
		if !c.same(was[i], is[i]) {
			return fmt.Sprintf("message %d was changed", i)
		}
	}
	for i, m := range is[len(was):] {
		if m.Role != llm.RoleSystem && c.before.Host >= 0 {
			return fmt.Sprintf("message %d has joined the opening", len(was)+i)
		}
	}
	return ""
}

func (c *comparison) newest() string {
	if len(c.before.Steps) == 0 {
		return ""
	}
	step, kept := c.before.messages[c.before.Steps[len(c.before.Steps)-1].Start:], c.after.messages
	if c.rules.BoundReasoning {
		step, kept = history.StripReasoning(step), history.StripReasoning(kept)
	}
	if len(kept) < len(step) || !slices.EqualFunc(step, kept[len(kept)-len(step):], c.same) {
		return "the history does not end with the newest step as it was"
	}
	if at := c.before.NewestUser(c.before.messages); at >= 0 {
		m := &c.before.messages[at]
		if slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return history.IsUsers(m, &p) && !c.holds(&p) }) {
			return fmt.Sprintf("the newest user message, number %d, was changed or removed", at)
		}
	} else if slices.ContainsFunc(c.before.digest.Story, func(q digest.Entry) bool { return q.Latest && !c.quotes(q.Text) }) {
		return "the newest user message was taken from the digest"
	}
	return ""
}

func (c *comparison) pins() string {
	if !slices.Equal(c.before.digest.Notes, c.after.digest.Notes) ||
		slices.ContainsFunc(c.before.digest.Story, func(q digest.Entry) bool { return q.Pinned && !c.quotes(q.Text) }) {
		return "pinned text was taken from the digest"
	}
	for _, s := range history.Pair(c.before.messages, c.rules).Steps {
		for i, call := range s.Calls.Parts {
			if !s.Calls.Answered[i] && !c.holds(call) {
				return fmt.Sprintf("pending call %q was removed", call.ID)
			}
		}
	}
	return c.before.find("pinned, and changed or removed", func(m *llm.Message, p *llm.Part) bool {
		return (m.Pinned || p.Pinned) && !c.holds(p) && !digest.Is(p.Text)
	})
}

// same reports whether two messages say the same, apart from reasoning that will be stripped.
func (c *comparison) same(a, b llm.Message) bool {
	if c.rules.BoundReasoning {
		a.Parts, b.Parts = history.WithoutReasoning(a.Parts), history.WithoutReasoning(b.Parts)
	}
	return a.Role == b.Role && slices.EqualFunc(a.Parts, b.Parts, func(p, q llm.Part) bool { return history.KeyOf(&p) == history.KeyOf(&q) })
}

// holds reports whether the result still has a part, either in place or quoted in the digest.
func (c *comparison) holds(p *llm.Part) bool {
	return c.after.parts().Count(p) > 0 || c.rules.BoundReasoning && p.Kind == llm.KindReasoning ||
		history.IsBlank(*p) || p.Kind == llm.KindText && c.quotes(p.Text)
}

func (c *comparison) quotes(text string) bool {
	return slices.ContainsFunc(c.after.digest.Story, func(q digest.Entry) bool { return q.Quoted() && q.Text == text })
}
