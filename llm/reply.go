package llm

// Usage is what a provider reported for one model call, in tokens.
type Usage struct {
	// Input is the whole prompt, whether it was cached or not.
	Input int
	// CacheRead and CacheWrite are parts of Input.
	CacheRead, CacheWrite int
	Output                int
	// Cleared is what the server took out of the prompt before it counted Input.
	Cleared int
}

// Cause is why a provider refused a request.
type Cause string

// The causes that Conversation.Recover can mend.
const (
	// TooManyTokens means that the request is larger than the model's window.
	TooManyTokens Cause = "too-many-tokens"
	// TooManyBytes means that the body is larger than the server accepts.
	TooManyBytes Cause = "too-many-bytes"
	// TooManyImages means that the request holds more images than the model accepts.
	TooManyImages Cause = "too-many-images"
	// StaleReasoning means that the request holds reasoning which is bound to other messages,
	// or which the provider can no longer verify.
	StaleReasoning Cause = "stale-reasoning"
)

// Rejection is a provider's refusal of a request. Its zero value means that there were too
// many tokens, and that the provider gave no figures.
type Rejection struct {
	Cause Cause
	// Size is what the provider counted in the prompt, without the output that was asked for.
	// Limit is the most that it accepts. Both are in tokens, bytes or images, according to the
	// cause, and either is zero if the provider did not say.
	Size, Limit int
	// InputOnly says that Limit bounds the prompt alone, and that the output comes on top of it.
	InputOnly bool
}
