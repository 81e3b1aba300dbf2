package transport

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport/internal/sessions"
)

// Kind says what an [Event] is about.
type Kind string

// The kinds of event. Every model request has one of the first three.
const (
	// Fitted means that the request fits. Report says whether it was compacted.
	Fitted Kind = "fitted"
	// TooLarge means that the request goes out as small as it could be made, for
	// the provider to judge. Err is a [*winnow.TooLargeError].
	TooLarge Kind = "too-large"
	// Passed means that the request goes out unchanged, because of Err.
	Passed Kind = "passed"
	// Recovered means that the provider refused the request, and that it was mended. If the refusal
	// came inside a successful reply, the caller still gets that reply, and only the next request is smaller.
	Recovered Kind = "recovered"
	// Refused means that the provider's refusal stands, because of Err.
	Refused Kind = "refused"
	// Observed means that a reply gave its Usage. If Err is set, the usage was not used. It also
	// reports a stream that gave no usage because its request did not ask for any, and Err then says so.
	Observed Kind = "observed"
)

// Event is one thing that happened to a model request. It holds no credentials.
type Event struct {
	Kind Kind
	// Context is that of the request, with its values and its trace. It may have ended already.
	Context context.Context `json:"-"`
	// Caller names who sent the request, as [Transport.CallerOf] does.
	Caller string
	// ID is the one given to [WithID], if any.
	ID     string
	Format winnow.Provider
	Model  string

	// Report is set for [Fitted], [TooLarge] and [Recovered].
	Report winnow.Report
	// Rejection is set for [Recovered] and [Refused].
	Rejection winnow.Rejection
	// Usage is set for [Observed].
	Usage winnow.Usage
	Err   error
}

// MarshalJSON writes Err as its text, so that an event can be given to a JSON logger as it is.
func (e Event) MarshalJSON() ([]byte, error) {
	type fields Event // This type has no MarshalJSON to call in turn.
	out := struct {
		fields
		Err *string
	}{fields: fields(e)}
	if e.Err != nil {
		out.Err = new(e.Err.Error())
	}
	return json.Marshal(out)
}

var (
	// ErrRemote is why a request is [Passed] when the server holds its history, as
	// with previous_response_id or cached content.
	ErrRemote = errors.New("transport: the server holds the history")
	// ErrNoConversation says that a context or a caller's name reaches no conversation.
	ErrNoConversation = errors.New("transport: no such conversation")
	// ErrClosed says that the transport has been closed.
	ErrClosed = sessions.ErrClosed
)
