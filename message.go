package winnow

import "github.com/winnow/winnow/llm"

// These are the types of package llm, which documents their fields.
type (
	// Prompt is what a harness is about to send.
	Prompt = llm.Prompt
	// Message is one entry of a history.
	Message = llm.Message
	// Part is one block of a message.
	Part = llm.Part
	// Media is an image, a document, audio or video.
	Media = llm.Media
	// Role says who a message is from.
	Role = llm.Role
	// Kind says what a [Part] holds.
	Kind = llm.Kind
	// Tool is the definition of a tool.
	Tool = llm.Tool
	// Provider names an API.
	Provider = llm.Provider
	// Cache describes a provider's prompt cache.
	Cache = llm.Cache
	// ModelLimits are what a model takes.
	ModelLimits = llm.ModelLimits
	// Usage is what a provider reported for one model call.
	Usage = llm.Usage
	// Rejection is a provider's refusal of a request.
	Rejection = llm.Rejection
	// Cause is why a provider refused a request.
	Cause = llm.Cause
	// Summarizer is a model that answers one prompt with text.
	Summarizer = llm.Summarizer
	// SummarizerFunc adapts a function to [Summarizer].
	SummarizerFunc = llm.SummarizerFunc
	// SummaryRequest is the prompt for a summary.
	SummaryRequest = llm.SummaryRequest
	// Summary is a model's reply to a [SummaryRequest].
	Summary = llm.Summary
	// Summarizers are the models that a strategy may use.
	Summarizers = llm.Summarizers
)

// The roles. See [llm.Role].
const (
	RoleSystem    = llm.RoleSystem
	RoleUser      = llm.RoleUser
	RoleAssistant = llm.RoleAssistant
	RoleTool      = llm.RoleTool
)

// The kinds of part. See [llm.Kind].
const (
	KindText      = llm.KindText
	KindCall      = llm.KindCall
	KindResult    = llm.KindResult
	KindReasoning = llm.KindReasoning
	KindMedia     = llm.KindMedia
	KindOpaque    = llm.KindOpaque
)

// The providers. See [llm.Provider].
const (
	OpenAIChat      = llm.OpenAIChat
	OpenAIResponses = llm.OpenAIResponses
	Anthropic       = llm.Anthropic
	Gemini          = llm.Gemini
	Ollama          = llm.Ollama
	BedrockConverse = llm.BedrockConverse
)

// The causes of a rejection. See [llm.Cause].
const (
	TooManyTokens  = llm.TooManyTokens
	TooManyBytes   = llm.TooManyBytes
	TooManyImages  = llm.TooManyImages
	StaleReasoning = llm.StaleReasoning
)

// System returns a system message.
func System(text string) Message { return say(RoleSystem, text) }

// User returns a user message.
func User(text string) Message { return say(RoleUser, text) }

// Assistant returns a reply of the model that makes the given calls. The text may be empty.
func Assistant(text string, calls ...Part) Message {
	m := Message{Role: RoleAssistant}
	if text != "" {
		m = say(RoleAssistant, text)
	}
	m.Parts = append(m.Parts, calls...)
	return m
}

// Call returns a tool call, to be given to [Assistant]. The arguments are usually JSON.
func Call(id, tool, arguments string) Part {
	return Part{Kind: KindCall, ID: id, Name: tool, Text: arguments}
}

// ToolResult returns the message that answers the call with that id.
func ToolResult(id, output string) Message {
	return Message{Role: RoleTool, Parts: []Part{{Kind: KindResult, ID: id, Text: output}}}
}

func say(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: KindText, Text: text}}}
}
