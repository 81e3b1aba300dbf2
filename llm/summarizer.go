package llm

import (
	"context"
	"time"
)

// Summarizer is a model that answers one prompt with text. It is called concurrently, and
// should return when ctx ends.
//
// Nothing that it does can harm the conversation. After an error, a panic, a hang or a useless
// reply, the digest is made without it, and the report says why.
type Summarizer interface {
	Summarize(ctx context.Context, req SummaryRequest) (Summary, error)
}

// SummarizerFunc adapts a function to [Summarizer].
type SummarizerFunc func(context.Context, SummaryRequest) (Summary, error)

// Summarize calls f.
func (f SummarizerFunc) Summarize(ctx context.Context, req SummaryRequest) (Summary, error) {
	return f(ctx, req)
}

// SummaryRequest is a prompt. Unless it has a History, it is complete: send it as it is, with no tools.
type SummaryRequest struct {
	// History is set only for [Summarizers.Own]. It is the conversation as the model last read it. Send it
	// with User as one more message, and with the system prompt, tools and settings of any other request.
	History []Message
	// System and User are the texts of the two messages.
	System, User string
	// MaxTokens is the output limit to ask for.
	MaxTokens int
	// Spare is the number of further tokens that the model's window has room for, which it
	// may use for reasoning. Zero means that this is not known.
	Spare int
}

// Summary is a model's reply to a [SummaryRequest].
type Summary struct {
	Text string
	// CutOff says that the reply did not finish, and ToolCall says that it called a tool. In
	// either case the reply is not used.
	CutOff, ToolCall bool
	// Usage is what the provider counted, if that is known.
	Usage Usage
}

// Summarizers are the models that a strategy may use. If none is set, compaction works by
// rule alone. If only one is set, it stands in for the others.
type Summarizers struct {
	// Main serves the highest stage, and Cheap serves the lower stages.
	Main, Cheap Summarizer
	// Own is the conversation's own model. It is asked first, with [SummaryRequest.History], which the provider
	// reads from its cache. If that has no room or gives no summary, a complete prompt is sent instead.
	Own Summarizer
	// Window is the smaller of the two models' windows, in tokens. Input that is longer is
	// split. Zero means the conversation's window.
	Window int
	// Timeout bounds one summary, with all its calls together. Zero means 2 minutes. A summary
	// also gets no more than half of the time that the caller's context has left.
	Timeout time.Duration
	// Instructions say what every summary should attend to.
	Instructions string
}
