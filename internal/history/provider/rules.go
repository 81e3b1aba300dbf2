package provider

import (
	"github.com/winnow/winnow/llm"
)

// Rules are the requirements of one API for one model. The engine reads these, and never asks which
// provider it is serving. The zero value holds the strictest reading, and serves a prompt that names
// no provider.
type Rules struct {
	// Name is the provider, or "" if the prompt gives no way to tell.
	Name llm.Provider

	// LateResults allows a result to come after other messages, or in a later step.
	LateResults bool
	// TextAmongResults allows text before a result in the same message.
	TextAmongResults bool
	// ResultsFromUser says that the results of a step share one user message.
	ResultsFromUser bool
	// Alternates says that two messages in a row must not have the same role.
	Alternates bool
	// EmptyMessages allows a message with no parts, and BlankText allows a text
	// part with nothing in it.
	EmptyMessages, BlankText bool

	// BoundReasoning says that reasoning is valid only after the very messages that
	// produced it, so any edit of the history means stripping all of it.
	BoundReasoning bool
	// ThinkingStartsTurn says that a turn which began with thinking must go on
	// beginning with it.
	ThinkingStartsTurn bool
	// LostSignature is what the provider accepts on a call whose signature is no
	// longer valid. It is empty if the provider signs only reasoning.
	LostSignature string

	// MaxBytes and MaxImages limit a request. Zero means that there is no limit.
	MaxBytes, MaxImages int
}

// RulesOf returns the rules for a prompt, and reports whether its provider is known.
func RulesOf(p *llm.Prompt) (Rules, bool) {
	name := p.Provider
	if name == "" && IsClaude(p.Model) {
		name = llm.Anthropic
	}
	r, known := RulesOfFormat(name)
	r.Name = name
	// What becomes of reasoning depends on the model, whichever format it is served in.
	switch {
	case ServesClaude(name, p.Model):
		v := claudeVersion(p.Model) // A model of unknown version is taken for the newest.
		r.BoundReasoning, r.ThinkingStartsTurn = v == 0 || v >= firstBound, v > 0 && v <= lastManual
		if name == llm.Anthropic {
			// Anthropic's limit is 32 MB, but our count of bytes is only an estimate.
			r.MaxBytes, r.MaxImages = 30e6, 100
			if m, _ := ModelAt(name, "", p.Model); m.Window > 200_000 {
				r.MaxImages = 600
			}
		}
	case name == llm.Anthropic || name == llm.BedrockConverse:
		// DeepSeek and Kimi refuse a call that has lost its thinking, so none is stripped. The
		// name may also be an alias of an older Claude, whose rule does the others no harm.
		r.ThinkingStartsTurn = true
	}
	return r, known
}

// RulesOfFormat returns the rules that hold for every model behind an API.
func RulesOfFormat(name llm.Provider) (r Rules, known bool) {
	switch name {
	case llm.OpenAIChat, llm.Ollama:
		return Rules{EmptyMessages: true, BlankText: true}, true
	case llm.OpenAIResponses:
		return Rules{EmptyMessages: true, BlankText: true, LateResults: true}, true
	case llm.Anthropic, llm.BedrockConverse:
		return Rules{ResultsFromUser: true, Alternates: name == llm.BedrockConverse}, true
	case llm.Gemini:
		return Rules{ResultsFromUser: true, TextAmongResults: true, BlankText: true, LostSignature: "skip_thought_signature_validator"}, true
	}
	return Rules{}, name == ""
}
