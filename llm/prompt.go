package llm

import "time"

// Provider names an API. It determines the wire format and the rules that a
// history must follow.
type Provider string

// The providers. A server that is compatible with one of them shares its name.
const (
	OpenAIChat      Provider = "openai-chat"
	OpenAIResponses Provider = "openai-responses"
	Anthropic       Provider = "anthropic"
	Gemini          Provider = "gemini"
	Ollama          Provider = "ollama"
	BedrockConverse Provider = "bedrock-converse"
)

// Prompt is what a harness is about to send. Only Messages is required.
type Prompt struct {
	// Messages is either the full history, or the messages of the last result
	// followed by those that are new.
	Messages []Message
	// System holds instructions that the provider takes outside the messages.
	System string
	// Tools are the tools that the model may call.
	Tools []Tool
	// Extra is any other text that the provider counts, such as a response schema.
	Extra string
	// Reserve is the number of tokens to leave free for the reply. If it is zero, a twentieth of the window
	// is left, up to 4,096 tokens. More than three quarters of the window is taken for a ceiling that no
	// reply will reach, and a quarter is left.
	Reserve int
	// Window is the window of this prompt's model, in tokens, for a conversation that moves between
	// models. Zero means the window that the conversation was made with.
	Window int
	// Limits are the model's own, if the caller knows them. If it is nil, they are looked up by the model's
	// name. They serve where no window has been set, and they make room for a long reply where a lower one has.
	Limits *ModelLimits
	// Provider and Model decide how tokens are estimated and what becomes of
	// reasoning. If Provider is empty and Model names a Claude model, the provider
	// is taken to be [Anthropic].
	Provider Provider
	Model    string
	// Hint says what the agent is doing now. It steers what the digest remembers.
	Hint string
	// Remote says that the server holds the earlier history, as it does with
	// previous_response_id. The messages are then measured and left alone.
	Remote bool
	// ServerCompacts says that this request asks the server for a summary of the history. The
	// server should see all that it can, so the messages are compacted only if they do not fit.
	ServerCompacts bool
	// Continues says that this request goes on with the reply to the last one, which it must
	// repeat. It gets the messages that the last one got, and nothing more is compacted.
	Continues bool
	// Cache holds the terms of the prompt cache, as far as this request and its model show
	// them. A field that is set in Options.Cache takes precedence.
	Cache Cache
}

// ModelLimits are what a model takes, in tokens. A field that is zero is unknown.
type ModelLimits struct {
	// Window bounds the prompt and the reply together, and Input bounds the prompt alone.
	Window int `json:"window,omitempty"`
	Input  int `json:"input,omitempty"`
	// FromServer says that the server gave the limits, rather than a table.
	FromServer bool `json:"from_server,omitempty"`
}

// Tool is the definition of a tool.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema string
}

// Cache describes a provider's prompt cache. An edit forfeits the cache from that point on,
// so these terms decide whether a compaction that could wait is worth making.
type Cache struct {
	// ReadPrice and WritePrice are multiples of the plain input price. The defaults are 0.1
	// and 1.25. For a server with no cache, set both to 1.
	ReadPrice, WritePrice float64
	// Lifetime is how long the cache outlives a request. After that, an edit costs nothing.
	// The default is 5 minutes.
	Lifetime time.Duration
}

// Valid reports whether every term is a number that is not negative.
func (c Cache) Valid() bool { return c.ReadPrice >= 0 && c.WritePrice >= 0 && c.Lifetime >= 0 }
