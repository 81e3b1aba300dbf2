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

// Options configure a [Transport]. The zero value works. The functions are called concurrently.
type Options struct {
	// Window is the model's context window, in tokens. If it is zero, the window is what the server says,
	// which is asked in the background after its first response, or else what a table says. If neither does, requests
	// go out unchanged until the provider refuses one as too long. That request is mended, and its
	// conversation keeps to the provider's limit from then on.
	Window int
	// WindowFor returns a model's window, or 0 to leave it to Window.
	WindowFor func(model string) int
	// Strategy compacts the history. If it is nil, [strategies.Staged] is used.
	Strategy winnow.Compactor
	// Base sends requests, summaries included. If it is nil, [http.DefaultTransport] is used.
	Base http.RoundTripper
	// Conversation holds every conversation's settings. Leave its ID empty. Its Store keeps the
	// conversations that are named by [WithID], under ids that begin with a hash of the caller.
	Conversation winnow.Options
	// SummaryModel is the model (on Azure, the deployment) that writes summaries. It is called through
	// the endpoint and with the credentials of the request that needs a summary. It takes the place of
	// Conversation.Summarizers.Cheap. With no summarizer at all, compaction works by rule alone.
	//
	// If it is [SameModel], or the model that the request names, the summary is asked for in one more message
	// after the last request. The provider then reads the history from its cache.
	SummaryModel string
	// OfferRecall says whether [winnow.RecallTool] is added to a request from its conversation's first
	// compaction on. The client need only give a call of it some result, such as an error, and carry on.
	// If it is nil, the tool is added for the clients that are known to: pi, Codex, opencode and Gemini CLI.
	OfferRecall *bool
	// Classify marks messages, as [wire.Options.Classify] does.
	Classify func(index int, m winnow.Message) wire.Marks
	// Caller names who sends a request. A caller's conversations go on across a change of credentials
	// or of provider, and [Transport.Open] and [Transport.Delete] reach them. It must not read the
	// request's body.
	//
	// If Caller is nil or returns "", callers are told apart by their host and their credentials. A
	// conversation that has an id still follows a refreshed token, by its history.
	Caller func(*http.Request) string
	// OnEvent is told what becomes of each model request. The request waits until it returns.
	OnEvent func(Event)

	// MaxConversations and MaxBytes bound what is kept between requests. The defaults are 4,096 and
	// 512 MiB. No request fails for lack of room: what was used longest ago is forgotten instead.
	//
	// The bytes are estimates. Three eighths of them are for caches, whose loss costs only time. A
	// quarter is for the conversations' state, a quarter for the archives of those that have an id,
	// and an eighth for the archives of the others.
	MaxConversations, MaxBytes int
	// IdleTimeout is how long a conversation is kept after its last use. Zero means an hour. One that
	// comes back later is compacted again, unless it is in a Store. Pinned notes and settings are never
	// forgotten: with no Store they stay in memory, outside the bounds, until their conversation is deleted.
	IdleTimeout time.Duration
}

func (o *Options) validate() error {
	switch {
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
	trial := o.Conversation
	trial.ID = "trial"
	_, err := winnow.New(o.Window, o.Strategy, &trial)
	return err
}

func (o *Options) setDefaults() {
	if o.Strategy == nil {
		o.Strategy = strategies.Staged{}
	}
	if o.Base == nil {
		o.Base = http.DefaultTransport
	}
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
