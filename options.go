package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/tokens"
)

// Options are a conversation's optional settings. The zero value works.
//
// A panic in any function or interface given here is contained. It becomes a warning in the
// report, except that a panic in BeforeCompact counts as a veto.
type Options struct {
	// ID names the conversation in the Store and in logs.
	ID string
	// Store keeps the state and the archive, so that the conversation can resume after a
	// restart or be served by several processes. It needs an ID. Without a store, the state
	// and the latest 64 MiB of the archive are kept in memory. A request that has a deadline
	// goes out with a warning if the store is too slow for it.
	Store Store
	// Policy holds the defaults that conversations share. [Conversation.Configure] gives one
	// conversation settings of its own.
	Policy Policy

	// Counter counts text, in place of the estimate for the model's family.
	Counter tokens.Counter
	// Summarizers are the models that may write summaries. None is needed.
	Summarizers Summarizers
	// PinnedTools names the tools whose results are kept word for word.
	PinnedTools []string
	// Files tells which files a call uses. If it is nil, the usual tools and shell commands
	// are recognised.
	Files func(call Part) []FileAccess
	// Reducers shorten the output of the tools that they are listed under, in place of the usual cut.
	Reducers map[string]Reducer

	// AutoRecall attaches to a new message of the user's the removed passages that it needs. If it is nil,
	// that is on with Staged and off with other strategies. &AutoRecall{} turns it on for any strategy, and
	// &AutoRecall{Off: true} turns it off.
	AutoRecall *AutoRecall
	// Ranker orders passages for AutoRecall and for [Conversation.Recall]. If it is nil, they are ranked by the words
	// that they share with the query.
	Ranker Ranker

	// Cache describes the provider's prompt cache. A field that is zero follows [Prompt.Cache],
	// which package wire fills in from each request. If that is zero, the model's usual terms apply.
	Cache Cache
	// MinGain, if it is set, replaces the reckoning from the prices in Cache. While the cache
	// is warm, a compaction that could wait is then made only if it frees this share of the
	// window, from 0 to 1. With new(0.0), every compaction is made.
	MinGain *float64
	// MaxBytes and MaxImages limit a request, in addition to its tokens. The defaults are
	// 30 MB and 100 images for Claude models, or 600 images if the model's window is over
	// 200,000 tokens. Other models have no limit by default.
	MaxBytes, MaxImages int

	// BeforeCompact is told what a compaction would do, before any model is called. It vetoes
	// the compaction by returning an error. Of the conversation's methods, it may call only
	// Status and Ledger.
	BeforeCompact func(context.Context, Report) error
	// AfterCompact gets each report whose decision is [Compacted], just before the call that
	// made it returns. It may call any of the conversation's methods.
	AfterCompact func(context.Context, Report)
	// Logger gets decisions and warnings. It gets no message text, unless an error from the
	// caller's own code quotes some. If it is nil, nothing is logged.
	Logger *slog.Logger
}

// Reducer shortens the output of a call to about maxBytes, with a knowledge of the tool that Winnow
// lacks. If it returns "", or more than twice maxBytes, the usual cut is made instead. The original is
// archived either way. A Reducer must give the same result for the same input, and be safe for
// concurrent use.
type Reducer func(call Part, output string, maxBytes int) string

func (o *Options) validate() error {
	s := o.Summarizers
	switch {
	case contain.IsNil(o.Store):
		return errors.New("winnow: Options.Store holds a nil pointer")
	case contain.IsNil(o.Ranker):
		return errors.New("winnow: Options.Ranker holds a nil pointer")
	case o.AutoRecall != nil && o.AutoRecall.Tokens < 0:
		return errors.New("winnow: Options.AutoRecall.Tokens is negative")
	case o.Store != nil && o.ID == "":
		return errors.New("winnow: Options.Store needs Options.ID")
	case o.MinGain != nil && !(*o.MinGain >= 0 && *o.MinGain <= 1):
		return fmt.Errorf("winnow: Options.MinGain is %v; it must be from 0 to 1", *o.MinGain)
	case !o.Cache.Valid():
		return errors.New("winnow: Options.Cache has a value that is negative or not a number")
	case o.MaxBytes < 0 || o.MaxImages < 0:
		return errors.New("winnow: Options.MaxBytes or MaxImages is negative")
	case s.Window < 0 || s.Timeout < 0:
		return errors.New("winnow: Options.Summarizers has a negative value")
	}
	return nil
}

// config returns the engine's settings. It copies what the caller could change later.
func (o *Options) config(window int, strategy Compactor) engine.Config {
	reducers := maps.Clone(o.Reducers)
	c := engine.Config{
		ID: o.ID, Store: o.Store, Policy: policy.Over(o.Policy, policy.Default(window)), UsualSpan: o.Policy.MinSpan == 0,
		Strategy: asStrategy(strategy), Threshold: func() float64 { return 0 },
		Counter: o.Counter, Models: o.Summarizers, PinnedTools: slices.Clone(o.PinnedTools), Files: o.Files,
		AutoRecall: o.AutoRecall.with(strategy), Ranker: o.Ranker, Cache: o.Cache, MaxBytes: o.MaxBytes, MaxImages: o.MaxImages,
		BeforeCompact: o.BeforeCompact, AfterCompact: o.AfterCompact, Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Reduce: func(call Part, output string, n int) string {
			if reducer := reducers[call.Name]; reducer != nil {
				return reducer(call, output, n)
			}
			return ""
		},
	}
	if s, ok := strategy.(Thresholder); ok {
		c.Threshold = s.Threshold
	}
	if o.Files == nil {
		c.Files = usualFiles
	}
	if o.MinGain != nil {
		c.MinGain = new(*o.MinGain)
	}
	return c
}
