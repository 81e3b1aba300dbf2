// Package llm is the engine's model of what is sent to a language model: a prompt, its
// messages and their parts.
//
// Each type here is the twin of the type with the same name in package winnow, which
// documents the fields. A field that is added to one must be added to the other in the same
// place. Package twin says why.
package llm

import "time"

// Role says who a message is from.
type Role string

// The roles.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Kind says what a [Part] holds.
type Kind string

// The kinds of part.
const (
	KindText      Kind = "text"
	KindCall      Kind = "call"
	KindResult    Kind = "result"
	KindReasoning Kind = "reasoning"
	KindMedia     Kind = "media"
	KindOpaque    Kind = "opaque"
)

// Provider names an API.
type Provider string

// The providers.
const (
	OpenAIChat      Provider = "openai-chat"
	OpenAIResponses Provider = "openai-responses"
	Anthropic       Provider = "anthropic"
	Gemini          Provider = "gemini"
	Ollama          Provider = "ollama"
	BedrockConverse Provider = "bedrock-converse"
)

// Prompt is what a harness is about to send.
type Prompt struct {
	Messages       []Message
	System         string
	Tools          []Tool
	Extra          string
	Reserve        int
	Provider       Provider
	Model          string
	Hint           string
	Remote         bool
	ServerCompacts bool
	Cache          Cache
}

// Cache describes a provider's prompt cache.
type Cache struct {
	ReadPrice, WritePrice float64
	Lifetime              time.Duration
}

// Valid reports whether every term is a number that is not negative.
func (c Cache) Valid() bool { return c.ReadPrice >= 0 && c.WritePrice >= 0 && c.Lifetime >= 0 }

// Tool is the definition of a tool.
type Tool struct{ Name, Description, Schema string }

// Message is one entry of a history.
type Message struct {
	Role                                Role
	Parts                               []Part
	Name                                string
	Pinned, Nudge, ToolOutput, FromUser bool
	Data                                any
	From                                Place
}

// IsOutput reports whether p, a part of m, is a tool's output.
func (m Message) IsOutput(p Part) bool {
	return p.Kind == KindResult || (m.ToolOutput || p.ToolOutput) && p.Kind == KindText
}

// Part is one block of a message.
type Part struct {
	Kind                               Kind
	Text, ID, Name, Signature          string
	Media                              []Media
	Error, Pending, Pinned, ToolOutput bool
	Ref                                string
	Data                               any
	From                               Place
}

// Media is an image, a document, audio or video.
type Media struct {
	MIME, Data, URL string
	Width, Height   int
	Detail          string
}

// Place locates a message or a part in the full history. Both numbers start at 1, and Part is
// zero for a whole message.
//
// A strategy may copy, edit and rearrange messages freely, and the engine must still know
// which of the caller's values each one was in order to hand back its Data. The place
// therefore travels inside the value. It is set only on the copies that a compaction works on.
type Place struct{ Message, Part int32 }

// IsZero reports whether the place is that of something which a compaction made.
func (p Place) IsZero() bool { return p == Place{} }
