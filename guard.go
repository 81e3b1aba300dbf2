package winnow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/digest"
)

// partKey identifies a part by content, so that the guard holds for a strategy
// that rebuilds parts as well as for one that copies them.
type partKey struct {
	kind                Kind
	id, text, signature string
	name                string // of a call
	media               int
}

func keyOf(p *Part) partKey {
	k := partKey{kind: p.Kind, id: p.ID, text: p.Text, signature: p.Signature, media: len(p.Media)}
	if p.Kind == KindCall {
		k.name = p.Name
	}
	return k
}

// census counts the parts of messages by content.
func census(messages []Message) map[partKey]int {
	counts := make(map[partKey]int, len(messages))
	for i := range messages {
		for j := range messages[i].Parts {
			counts[keyOf(&messages[i].Parts[j])]++
		}
	}
	return counts
}

// guard compares a strategy's result with what it was given.
type guard struct {
	before, after []Message
	was, is       Outline
	had, has      map[partKey]int
	digest        digest.Digest
	provider      Provider
	// unreasoned says that reasoning is about to be stripped, so it need not be kept.
	unreasoned bool
}

// check returns the first rule that after breaks, or nil.
func check(before, after []Message, provider Provider, unreasoned bool) error {
	g := guard{
		before: before, after: after, was: OutlineOf(before), is: OutlineOf(after),
		had: census(before), has: census(after), provider: provider, unreasoned: unreasoned,
	}
	g.digest = digest.Parse(g.is.Digest)
	for _, rule := range []struct {
		name   Rule
		broken func() string
	}{
		{RuleEmpty, g.empty}, {RuleCalls, g.calls}, {RulePairs, g.pairs}, {RuleOpening, g.opening},
		{RuleNewest, g.newest}, {RulePins, g.pins}, {RuleReasoning, g.reasoning}, {RuleOrder, g.order},
	} {
		if detail := rule.broken(); detail != "" {
			return &RuleError{Rule: rule.name, Detail: detail}
		}
	}
	return nil
}

// find describes the first part for which bad is true.
func find(messages []Message, what string, bad func(m *Message, p *Part) bool) string {
	for i := range messages {
		for j := range messages[i].Parts {
			if bad(&messages[i], &messages[i].Parts[j]) {
				return fmt.Sprintf("message %d, part %d: %s", i, j, what)
			}
		}
	}
	return ""
}

func (g *guard) empty() string {
	hollow := func(messages []Message) (n int) {
		for _, m := range messages {
			if len(m.Parts) == 0 {
				n++
			}
		}
		return n
	}
	if hollow(g.after) > hollow(g.before) {
		return "a message has no parts"
	}
	return find(g.after, "blank text", func(_ *Message, p *Part) bool {
		silent := p.Kind == KindResult && len(p.Media) == 0 && strings.TrimSpace(p.Text) == ""
		return (blank(*p) || silent) && g.had[keyOf(p)] == 0
	})
}

func (g *guard) calls() string {
	return find(g.after, "a call was invented or changed", func(_ *Message, p *Part) bool {
		return p.Kind == KindCall && g.has[keyOf(p)] > g.had[keyOf(p)]
	})
}

func (g *guard) pairs() string {
	if r := mend(g.after, g.provider); len(r.notes) > 0 {
		what, _, _ := strings.Cut(r.notes[0].what, ";")
		return fmt.Sprintf("message %d: %s", r.notes[0].message, what)
	}
	was, is := serverParts(g.before), serverParts(g.after)
	return find(g.after, "a server tool's use and result were parted", func(_ *Message, p *Part) bool {
		return p.Kind == KindOpaque && was[p.ID]%2 == 0 && is[p.ID]%2 == 1
	})
}

func (g *guard) opening() string {
	was, is := WithDigest(g.before[:g.was.Opening], ""), WithDigest(g.after[:g.is.first], "")
	if len(is) < len(was) {
		return "the opening is incomplete"
	}
	for i := range was {
		if !g.same(was[i], is[i]) {
			return fmt.Sprintf("message %d was changed", i)
		}
	}
	for i, m := range is[len(was):] {
		if m.Role != RoleSystem && g.was.host >= 0 {
			return fmt.Sprintf("message %d has joined the opening", len(was)+i)
		}
	}
	return ""
}

// same reports whether two messages say the same, bar reasoning that will be stripped.
func (g *guard) same(a, b Message) bool {
	parts := func(m Message) []Part {
		if g.unreasoned {
			return withoutReasoning(m.Parts)
		}
		return m.Parts
	}
	return a.Role == b.Role && slices.EqualFunc(parts(a), parts(b), func(p, q Part) bool { return keyOf(&p) == keyOf(&q) })
}

// holds reports whether a part is still there, in place or quoted in the digest.
func (g *guard) holds(p *Part) bool {
	return g.has[keyOf(p)] > 0 || g.unreasoned && p.Kind == KindReasoning || blank(*p) || p.Kind == KindText && g.quotes(p.Text)
}

func (g *guard) quotes(text string) bool {
	return slices.ContainsFunc(g.digest.User, func(q digest.Quote) bool { return q.Text == text })
}

func (g *guard) newest() string {
	if len(g.was.Steps) == 0 {
		return ""
	}
	step := g.before[g.was.Steps[len(g.was.Steps)-1].Start:]
	kept := g.after
	if g.unreasoned {
		step, kept = stripReasoning(step), stripReasoning(kept)
	}
	if len(kept) < len(step) || !slices.EqualFunc(step, kept[len(kept)-len(step):], g.same) {
		return "the history does not end with the newest step as it was"
	}
	if at := newestUser(g.before, g.was); at >= 0 {
		if slices.ContainsFunc(g.before[at].Parts, func(p Part) bool { return (p.Kind == KindText || p.Kind == KindMedia) && !g.holds(&p) }) {
			return fmt.Sprintf("the newest user message, number %d, was changed or removed", at)
		}
	} else if slices.ContainsFunc(digest.Parse(g.was.Digest).User, func(q digest.Quote) bool { return q.Newest && !g.quotes(q.Text) }) {
		return "the newest user message was taken from the digest"
	}
	return ""
}

func (g *guard) pins() string {
	was := digest.Parse(g.was.Digest)
	if !slices.Equal(was.Notes, g.digest.Notes) ||
		slices.ContainsFunc(was.User, func(q digest.Quote) bool { return q.Pinned && !g.quotes(q.Text) }) {
		return "pinned text was taken from the digest"
	}
	for _, s := range pair(g.before, g.provider).steps {
		for i, call := range s.calls.parts {
			if !s.calls.answered[i] && !g.holds(call) {
				return fmt.Sprintf("pending call %q was removed", call.ID)
			}
		}
	}
	return find(g.before, "pinned, and changed or removed", func(m *Message, p *Part) bool {
		return (m.Pinned || p.Pinned) && !g.holds(p) && !digest.Is(p.Text)
	})
}

func (g *guard) reasoning() string {
	if edited := find(g.after, "signed content or reasoning was edited", func(_ *Message, p *Part) bool {
		return (p.Kind == KindReasoning || p.Signature != "") && g.had[keyOf(p)] == 0
	}); edited != "" || g.unreasoned {
		return edited
	}
	// A part that is only ever seen in a reply with reasoning must come with that reply.
	plain, replies := map[partKey]bool{}, map[string]bool{}
	for _, s := range g.was.Steps {
		reply := g.before[s.Start:s.Reply]
		if reasoned(reply) {
			replies[fingerprint(reply)] = true
			continue
		}
		for key := range census(reply) {
			plain[key] = true
		}
	}
	bound := func(p Part) bool { return g.had[keyOf(&p)] > 0 && !plain[keyOf(&p)] }
	for _, s := range g.is.Steps {
		reply := g.after[s.Start:s.Reply]
		if slices.ContainsFunc(reply, func(m Message) bool { return slices.ContainsFunc(m.Parts, bound) }) && !replies[fingerprint(reply)] {
			return fmt.Sprintf("message %d: only part of a reply with reasoning was kept", s.Start)
		}
	}
	return ""
}

func fingerprint(messages []Message) string {
	var h hash
	var scratch []byte
	for i := range messages {
		h = h.then(sumOf(&messages[i], &scratch))
	}
	return string(h[:])
}

func (g *guard) order() string {
	last := 0
	for i := g.is.first; i < len(g.after); i++ {
		m := &g.after[i]
		if m.Role == RoleAssistant && m.from > 0 {
			if m.from <= last {
				return fmt.Sprintf("message %d is out of order", i)
			}
			last = m.from
		}
	}
	if misplacedSystem(g.after) > misplacedSystem(g.before) {
		return "a system message does not stand between a user's turn and a reply"
	}
	return ""
}

func misplacedSystem(messages []Message) (n int) {
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == RoleSystem && messages[i-1].Role == RoleAssistant ||
			messages[i].Role == RoleUser && messages[i-1].Role == RoleSystem && messages[0].Role != RoleSystem {
			n++
		}
	}
	return n
}
