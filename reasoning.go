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

// holdTurnStart marks the step that a turn with manual thinking must begin with,
// if no later step of the turn could take its place.
func holdTurnStart(messages []Message) {
	o := OutlineOf(messages)
	newest := newestUser(messages, o)
	at := slices.IndexFunc(o.Steps, func(s Step) bool { return s.Start > newest })
	if at < 0 {
		return
	}
	thinks := func(s Step) bool { return messages[s.Start].has(KindReasoning) }
	if thinks(o.Steps[at]) && slices.ContainsFunc(o.Steps[at:], func(s Step) bool { return !thinks(s) }) {
		messages[o.Steps[at].Start].held = true
	}
}
