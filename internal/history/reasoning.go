package history

import (
	"slices"

	"github.com/winnow/winnow/llm"
)

// Reasoned reports whether messages hold reasoning, or a signature that stands for it.
func Reasoned(messages []llm.Message) bool {
	return slices.ContainsFunc(messages, func(m llm.Message) bool {
		return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.Kind == llm.KindReasoning || p.Signature != "" })
	})
}

// WithoutReasoning returns a copy of parts that leaves out the reasoning.
func WithoutReasoning(parts []llm.Part) []llm.Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p llm.Part) bool { return p.Kind == llm.KindReasoning })
}

// StripReasoning returns messages without their reasoning. A reply that had nothing
// else keeps a placeholder, so that the messages around it do not run together.
func StripReasoning(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages))
	for i, m := range messages {
		if Has(&m, llm.KindReasoning) {
			m.Parts = WithoutReasoning(m.Parts)
			alone := (len(out) == 0 || out[len(out)-1].Role != llm.RoleAssistant) &&
				(i == len(messages)-1 || messages[i+1].Role != llm.RoleAssistant)
			if len(m.Parts) == 0 && !alone {
				continue
			}
			if len(m.Parts) == 0 {
				m.Parts = []llm.Part{Text(Empty)}
			}
		}
		out = append(out, m)
	}
	return out
}

// Unsign returns messages without the signatures on their ordinary parts. A signed
// call gets the placeholder instead, because the provider requires one there.
func Unsign(messages []llm.Message, placeholder string) []llm.Message {
	out := Clone(messages)
	for _, m := range out {
		for j := range m.Parts {
			switch p := &m.Parts[j]; {
			case p.Signature == "":
			case p.Kind == llm.KindCall:
				p.Signature = placeholder
			default:
				p.Signature = ""
			}
		}
	}
	return out
}

// TurnStarts is the set of replies with which the current turn may begin, for a
// model that requires a turn to begin with thinking. The keys are places in the
// full history, so the set still holds after a strategy has edited the messages.
type TurnStarts map[llm.Place]bool

// TurnStartsOf returns the replies of the current turn that hold thinking. The set
// is empty if the turn did not begin with thinking.
func TurnStartsOf(messages []llm.Message) TurnStarts {
	steps := OutlineOf(messages).Steps
	at := len(steps)
	for at > 0 && !steps[at-1].endsTurn(messages) {
		at--
	}
	starts := TurnStarts{}
	for _, s := range steps[at:] {
		if Has(&messages[s.Start], llm.KindReasoning) && Has(&messages[steps[at].Start], llm.KindReasoning) {
			starts[messages[s.Start].From] = true
		}
	}
	return starts
}

// In reports whether any of the messages is in the set.
func (t TurnStarts) In(messages []llm.Message) bool {
	for i := 0; i < len(messages) && len(t) > 0; i++ {
		if t[messages[i].From] {
			return true
		}
	}
	return false
}

// endsTurn reports whether the step is answered by a user message with no results in it.
func (s Step) endsTurn(messages []llm.Message) bool {
	return s.Reply < s.End && messages[s.Reply].Role == llm.RoleUser && !Has(&messages[s.Reply], llm.KindResult)
}

// Needed returns a dropped step that must stay so that the current turn still
// begins with thinking, or -1 if none has to.
func (t TurnStarts) Needed(messages []llm.Message, o Outline, dropped []bool) int {
	marked, first := -1, -1
	for i, s := range o.Steps {
		if marked < 0 && t.In(messages[s.Start:s.Start+1]) {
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
	case marked < 0 || first < 0 || Has(&messages[o.Steps[first].Start], llm.KindReasoning):
		return -1
	case first < marked && dropped[marked-1]:
		return marked - 1
	case dropped[marked]:
		return marked
	}
	return -1
}
