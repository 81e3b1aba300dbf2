package recall

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Call is a call of the tool as the model's reply had it. It is remembered for a harness that keeps only its
// id: opencode records a call of a tool that it does not know as one of "invalid", without the arguments.
// Its JSON is part of the stored format.
type Call struct {
	ID        string `json:"id"`
	Arguments string `json:"arguments"`
}

func isRenamed(p llm.Part) bool {
	return p.Name == "invalid" && p.Kind == llm.KindCall && strings.Contains(p.Text, Name) && gjson.Get(p.Text, "tool").Str == Name
}

const argumentsLost = "The arguments of this call were lost on the way. If that happens again, do without this tool."

// Restore returns messages in which the calls that a harness has renamed are as the model made them, and
// those of the remembered calls that the messages hold. Some servers reuse ids, so each serves only once.
func Restore(messages []llm.Message, remembered []Call) (_ []llm.Message, held []Call) {
	if len(remembered) == 0 {
		return messages, nil
	}
	messages, remembered = history.Clone(messages), slices.Clone(remembered)
	for _, m := range messages {
		for j := range m.Parts {
			p := &m.Parts[j]
			if !isRenamed(*p) || p.Signature != "" {
				continue
			}
			if at := slices.IndexFunc(remembered, func(c Call) bool { return c.ID == p.ID }); at >= 0 {
				p.Name, p.Text, held = Name, remembered[at].Arguments, append(held, remembered[at])
				remembered = slices.Delete(remembered, at, at+1)
			}
		}
	}
	return messages, held
}
