package winnow

import (
	"slices"

	"github.com/winnow/winnow/internal/family"
)

// bindsReasoning reports whether the model's reasoning is valid only after the
// very messages that produced it. Any edit then means stripping all of it.
func (p *Prompt) bindsReasoning() bool {
	return p.provider() == Anthropic && !family.ManualThinking(p.Model)
}

// reasoned reports whether messages hold reasoning, or a signature that stands for it.
func reasoned(messages []Message) bool {
	return find(messages, "found", func(_ *Message, p *Part) bool { return p.Kind == KindReasoning || p.Signature != "" }) != ""
}

func withoutReasoning(parts []Part) []Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Kind == KindReasoning })
}

// stripReasoning removes every reasoning part. A reply that had nothing else
// keeps a placeholder, so that the messages around it do not run together.
func stripReasoning(messages []Message) []Message {
	out := make([]Message, 0, len(messages))
	for i, m := range messages {
		if m.has(KindReasoning) {
			m.Parts = withoutReasoning(m.Parts)
			alone := (len(out) == 0 || out[len(out)-1].Role != RoleAssistant) &&
				(i == len(messages)-1 || messages[i+1].Role != RoleAssistant)
			if len(m.Parts) == 0 && !alone {
				continue
			}
			if len(m.Parts) == 0 {
				m.Parts = []Part{{Kind: KindText, Text: emptyText}}
			}
		}
		out = append(out, m)
	}
	return out
}

// skipSignature is what Gemini takes in place of a call's lost signature.
const skipSignature = "skip_thought_signature_validator"

// unsign removes the signatures that Gemini keeps on ordinary parts.
func unsign(messages []Message) []Message {
	out := clone(messages)
	for _, m := range out {
		for j := range m.Parts {
			switch p := &m.Parts[j]; {
			case p.Signature == "":
			case p.Kind == KindCall:
				p.Signature = skipSignature
			default:
				p.Signature = ""
			}
		}
	}
	return out
}

// holdTurnStart marks the replies that the current turn can begin with, for a
// model that wants a turn to begin with thinking.
func holdTurnStart(messages []Message) {
	steps := OutlineOf(messages).Steps
	at := len(steps)
	for at > 0 && !steps[at-1].endsTurn(messages) {
		at--
	}
	for _, s := range steps[at:] {
		messages[s.Start].opensTurn = messages[s.Start].has(KindReasoning) && messages[steps[at].Start].has(KindReasoning)
	}
}

// endsTurn reports whether the user's answer to the step has no results in it.
func (s Step) endsTurn(messages []Message) bool {
	return s.Reply < s.End && messages[s.Reply].Role == RoleUser && !messages[s.Reply].has(KindResult)
}

// turnStartNeeds returns a dropped step that must stay for the current turn to go
// on beginning with thinking, or -1.
func turnStartNeeds(messages []Message, o Outline, dropped []bool) int {
	marked, first := -1, -1
	for i, s := range o.Steps {
		if marked < 0 && messages[s.Start].opensTurn {
			marked = i
		}
		switch {
		case dropped[i]:
		case s.endsTurn(messages):
			first = -1
		case first < 0:
			first = i
		}
	}
	switch {
	case marked < 0 || first < 0 || messages[o.Steps[first].Start].has(KindReasoning):
		return -1
	case first < marked && dropped[marked-1]:
		return marked - 1
	case dropped[marked]:
		return marked
	}
	return -1
}
