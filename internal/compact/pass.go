package compact

import (
	"context"
	"fmt"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// This file carries out one compaction: it runs the strategy, has the guard check the
// result, falls back on the last resort, and archives what went.
//
// A pass shares nothing with its conversation or with the caller's messages, so it can
// run in the background.

// Strategy is the caller's compactor, as the engine calls it.
type Strategy func(context.Context, Input) (messages []llm.Message, r compaction.Report, err error)

// Input is what a strategy works on. Package winnow documents its fields.
type Input struct {
	Job
	// Tokens is the usage of the whole request.
	Tokens   int
	Force    bool
	MinBatch int
	Hint     string
	Fleeting bool
	Models   llm.Summarizers
	Files    func(call llm.Part) []compaction.FileAccess
}

// Pass is one attempt at making a view smaller.
type Pass struct {
	Strategy Strategy
	// Request lacks its models and its archive, which each run supplies.
	Request Input
	Rules   provider.Rules
	// Limit is the most that may be sent. HeadBytes is the bytes outside the messages.
	Limit     history.Size
	HeadBytes int
	// Headroom is the part of the limit on tokens to leave for a reply, if that can be done.
	Headroom int
	// Over says that the view does not fit as it is, or leaves less than the headroom.
	Over bool
	// Attached is the view as it would be sent, if that has attachments. The request's messages lack them.
	Attached []llm.Message
	// Lightened makes the request's messages an outcome even if the strategy changes nothing, because what
	// they lack has to go: the attachments, or the part that a server's compaction block has replaced.
	Lightened bool
	// Sent is the view as it would be sent, and Reserve is the tokens that it leaves for output. They are
	// needed only if the conversation's own model may summarize.
	Sent    []llm.Message
	Reserve int

	Shelf *archive.Shelf
	// Held returns the texts of the caller's history by reference, and is nil if the caller fed back a digest.
	// Stale says that the archive may have texts which that history no longer holds.
	Held  func() map[string]string
	Stale bool
	// Page is the reference of the catalog page that the history's earlier compactions end in.
	Page string
	// Wanted returns an error if the conversation is no longer there to archive anything for.
	Wanted func(context.Context) error
}

// Outcome is what one run of a pass came to.
type Outcome struct {
	// Changed says that the run edited the view. Only then is Messages set.
	Changed  bool
	Messages []llm.Message
	Report   compaction.Report
	// Freed is the tokens saved. Rewritten is the tokens from the first edit on, which
	// lose their place in the cache.
	Freed, Rewritten int
	// TooLarge is set if the messages still do not fit.
	TooLarge error
	// Page is the reference of the newest catalog page, once the outcome has been archived.
	Page string
	// Prompts holds all the text that summarizers were shown.
	Prompts string

	batch *archive.Batch
}

// Loaded returns the archived texts that were read to make the outcome.
func (o Outcome) Loaded() []string { return o.batch.Loaded() }

func (p *Pass) newBatch(ctx context.Context, readOnly bool) *archive.Batch {
	return archive.NewBatch(func(ref string) (string, bool) {
		if p.Held == nil || !p.Stale {
			if text, err := p.Shelf.Get(ctx, ref); err == nil || p.Held == nil || readOnly {
				return text, err == nil
			}
		}
		text, ok := p.Held()[ref]
		return text, ok
	}, readOnly)
}

// SizeOf returns the size of the whole request with those messages.
func (p *Pass) SizeOf(messages []llm.Message) history.Size {
	size := p.bulkOf(messages)
	size.Tokens += p.Request.Meter.Request(messages)
	return size
}

// bulkOf is SizeOf without the tokens, which take much longer to count.
func (p *Pass) bulkOf(messages []llm.Message) history.Size {
	size := history.Size{Bytes: p.HeadBytes}
	for i := range messages {
		size = size.Plus(history.Bulk(messages[i].Parts...))
	}
	return size
}

// run makes the compaction once, and writes nothing. If readOnly is set, the result
// cites no text that is not archived already.
func (p *Pass) run(ctx context.Context, models llm.Summarizers, readOnly bool) Outcome {
	r, given := p.Request, p.Request.Messages
	r.Models, r.Archive = p.onSent(models), p.newBatch(ctx, readOnly)
	out := Outcome{batch: r.Archive}

	if size := p.bulkOf(given); size.Bytes > p.Limit.Bytes || size.Images > p.Limit.Images {
		r.Messages = r.ShedMedia(p.SizeOf(given), p.Limit)
		size = p.SizeOf(r.Messages)
		r.Tokens, r.Job = size.Tokens, p.narrow(r.Job, size)
	}
	r.Messages, out.Report = p.askStrategy(ctx, r)
	if !p.Over && !p.Lightened && history.Same(given, r.Messages) {
		return out
	}
	if p.Rules.BoundReasoning {
		r.Messages = history.StripReasoning(r.Messages)
	}
	if p.Over {
		roomy := r.Job
		roomy.Window -= p.Headroom
		messages, applied := p.makeFit(ctx, roomy)
		if p.Headroom > 0 && !roomy.With(messages).Fits() {
			messages, applied = p.makeFit(ctx, r.Job) // Nothing is given up for a headroom that cannot be had.
		}
		if r.Messages, out.Report.LastResort = messages, applied; !p.Lightened && history.Same(given, messages) && p.SizeOf(given).Exceeds(p.Limit, "") == nil {
			return out
		}
	}
	out.Changed, out.Messages = true, r.Messages
	out.TooLarge = p.SizeOf(r.Messages).Exceeds(p.Limit, p.blame(r.Job))
	if p.Attached != nil {
		given = p.Attached
	}
	whole, shared := r.Meter.SkippingReasoning(false), history.SharedPrefix(given, r.Messages)
	out.Rewritten = whole.Messages(r.Messages[shared:]...)
	out.Freed = whole.Messages(given[shared:]...) - out.Rewritten
	return out
}

// askStrategy returns the strategy's result if that keeps the promise. Otherwise it
// returns the messages as they were, with a warning.
func (p *Pass) askStrategy(ctx context.Context, r Input) (messages []llm.Message, done compaction.Report) {
	given := r.Messages
	r.Messages = history.Clone(given)
	err := contain.Call("strategy", func() (err error) {
		if messages, done, err = p.Strategy(ctx, r); err != nil {
			return fmt.Errorf("winnow: strategy failed: %w", err)
		}
		return nil
	})
	if err != nil {
		return given, compaction.Report{Warnings: []error{err}}
	}
	if history.Same(given, messages) {
		return messages, done
	}
	if err := Check(given, messages, p.Rules); err != nil {
		return given, compaction.Report{Warnings: append(done.Warnings, err)}
	}
	return messages, done
}

// makeFit applies the last resort if the messages do not fit, and reports whether it did.
func (p *Pass) makeFit(ctx context.Context, j Job) (messages []llm.Message, applied bool) {
	// What is left may have more bytes to a token than the whole had, and then it needs
	// another round.
	const rounds = 4
	for range rounds {
		size := p.SizeOf(j.Messages)
		if ctx.Err() != nil || size.Bytes <= p.Limit.Bytes && (applied || j.Fits()) {
			break
		}
		j = p.narrow(j, size)
		j.Messages, applied = j.LastResort(), true
	}
	return j.Messages, applied
}

// narrow turns the limit in bytes into one in tokens. If a request of that size has too
// many bytes, it returns the job with a window in which text as dense would fit.
func (p *Pass) narrow(j Job, size history.Size) Job {
	if size.Bytes > p.Limit.Bytes {
		const margin = 0.8
		window := int(margin * float64(size.Tokens) * float64(p.Limit.Bytes) / float64(size.Bytes))
		j.Window, j.Target = min(j.Window, window), min(j.Target, window/2)
	}
	return j
}

// blame names what keeps the smallest request from fitting.
func (p *Pass) blame(j Job) string {
	switch {
	case j.Meter.Overhead() > p.Limit.Tokens:
		return "the system prompt and tools"
	case j.Fixed() > p.Limit.Tokens:
		return "the opening, with the system prompt and tools"
	}
	return "the opening and what is pinned, pending or newest"
}
