package winnow

import "strings"

// Provider names an API, and with it a wire format and the rules for a history.
type Provider string

// The providers. Servers that are compatible with one share its name.
const (
	OpenAIChat      Provider = "openai-chat"
	OpenAIResponses Provider = "openai-responses"
	Anthropic       Provider = "anthropic"
	Gemini          Provider = "gemini"
)

// MaxMessages is the longest history that is accepted in one call.
const MaxMessages = 200_000

// Prompt is what a harness is about to send. Only Messages is required.
type Prompt struct {
	// Messages is the full history, or the last result followed by new messages.
	Messages []Message
	// System holds instructions that the provider takes outside the messages.
	System string
	// Tools are the tools on offer.
	Tools []Tool
	// Extra is any other text that the provider counts, such as a response schema.
	Extra string
	// Reserve is the number of tokens to leave free for the reply.
	Reserve int
	// Provider and Model choose how tokens are estimated and what becomes of
	// reasoning. With no Provider, a Claude model means [Anthropic].
	Provider Provider
	Model    string
	// Hint says what the agent is doing now, to steer what is remembered.
	Hint string
	// Remote says that the server holds the earlier history, as it does with
	// previous_response_id. The messages are then measured and left alone.
	Remote bool
}

func (p *Prompt) provider() Provider {
	if p.Provider == "" && strings.Contains(p.Model, "claude") {
		return Anthropic
	}
	return p.Provider
}

// Tool is a tool's definition.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema string
}

// Usage is what a provider reported for one model call, in tokens.
type Usage struct {
	// Input is the whole prompt, cached or not.
	Input int
	// CacheRead and CacheWrite are parts of Input.
	CacheRead, CacheWrite int
	Output                int
}

// Cause is why a provider refused a request.
type Cause string

// The causes that [Conversation.Recover] can mend.
const (
	TooManyTokens Cause = "too-many-tokens"
	TooManyBytes  Cause = "too-many-bytes"
	TooManyImages Cause = "too-many-images"
	// StaleReasoning is reasoning that is bound to another prefix, or that the
	// provider can no longer verify.
	StaleReasoning Cause = "stale-reasoning"
)

// Rejection is a provider's refusal of a request. Its zero value means too many
// tokens, with no figures.
type Rejection struct {
	Cause Cause
	// Size is what the provider counted in the prompt, without the output asked
	// for, and Limit is the most that it takes: tokens, bytes or images, by
	// cause. Either is zero if the provider did not say.
	Size, Limit int
}
