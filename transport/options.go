package transport

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

// Options configure a [Transport]. Window or WindowFor is required. The functions
// are called concurrently.
type Options struct {
	// Window is the model's context window, in tokens.
	Window int
	// WindowFor returns a model's window, or 0 to leave it to Window. A request for
	// a model with no window goes through unchanged.
	WindowFor func(model string) int
	// Strategy compacts. Nil means [strategies.Staged].
	Strategy winnow.Compactor
	// Base sends requests, summaries included. Nil means [http.DefaultTransport].
	Base http.RoundTripper
	// Conversation holds every conversation's settings. Leave its ID empty. Its
	// Store serves the conversations named by [WithID], under ids that begin with
	// a hash of the host and the caller.
	Conversation winnow.Options
	// SummaryModel is the model (on Azure, the deployment) that writes summaries,
	// through the endpoint and with the credentials of the request that needs one.
	// It takes the place of Conversation.Summarizers.Cheap. With no summarizer at
	// all, compaction works by rule alone.
	SummaryModel string
	// Classify marks messages, as [wire.Options.Classify] does.
	Classify func(index int, m winnow.Message) wire.Marks
	// Caller names who sends a request, in place of its credentials. Without it, a
	// refreshed OAuth token is a new caller, whose conversations start afresh: the
	// history is compacted again, and pins and the archive are out of reach. If it
	// returns "", the credentials count. It must not read the request's body.
	Caller func(*http.Request) string
	// OnEvent is told what becomes of each model request, and holds it up meanwhile.
	OnEvent func(Event)

	// Retries is how often a refused request is mended and sent again. Zero means
	// 3, and a negative number none.
	Retries int
	// MaxConversations and MaxBytes bound what is kept between requests; the least
	// recently used goes first. The defaults are 4,096 and 512 MiB. Half of the bytes,
	// by estimate, are for each conversation's last request, whose loss costs only
	// time. A quarter is for their state, and a quarter for their archives.
	MaxConversations, MaxBytes int
	// IdleTimeout is how long a conversation is kept after its last use. Zero means
	// an hour. One that comes back later, and is not in a Store, starts afresh.
	IdleTimeout time.Duration
}

func (o *Options) validate() error {
	switch {
	case o.Window == 0 && o.WindowFor == nil:
		return errors.New("transport: Options needs a Window or WindowFor")
	case o.Window < 0 || o.MaxConversations < 0 || o.MaxBytes < 0 || o.IdleTimeout < 0:
		return errors.New("transport: Options.Window, MaxConversations, MaxBytes or IdleTimeout is negative")
	case o.Conversation.ID != "":
		return errors.New("transport: Options.Conversation.ID is set; name each conversation with WithID")
	case o.Conversation.Policy.Window != 0:
		return errors.New("transport: Options.Conversation.Policy.Window is set; use Options.Window")
	case o.SummaryModel != "" && o.Conversation.Summarizers.Cheap != nil:
		return errors.New("transport: Options has both a SummaryModel and Conversation.Summarizers.Cheap")
	}
	// Settings that no window can make right should fail now, not at each request.
	const ample = 1 << 30
	trial := o.Conversation
	trial.ID = "trial"
	_, err := winnow.New(cmp.Or(o.Window, ample), o.Strategy, &trial)
	return err
}

func (o *Options) setDefaults() {
	if o.Strategy == nil {
		o.Strategy = strategies.Staged{}
	}
	if o.Base == nil {
		o.Base = http.DefaultTransport
	}
	o.Retries = cmp.Or(o.Retries, 3)
	o.MaxConversations = cmp.Or(o.MaxConversations, 4096)
	o.MaxBytes = cmp.Or(o.MaxBytes, 512<<20)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, time.Hour)
}

// window returns a model's window, or 0 if it has none.
func (o *Options) window(model string) (int, error) {
	if o.WindowFor == nil {
		return o.Window, nil
	}
	return contain.Get("Options.WindowFor", func() (int, error) { return cmp.Or(max(o.WindowFor(model), 0), o.Window), nil })
}
