package winnow

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// pass is one attempt at making a view smaller. It shares nothing with the
// conversation or the caller, so it can run in the background.
type pass struct {
	draft
	strategy Compactor
	// request lacks its messages, summarizers and archive, which each run supplies.
	request  Request
	provider Provider
	// limit is the most that may be sent. headBytes are outside the messages.
	limit     size
	headBytes int
	// over says that the view does not fit as it is.
	over bool

	load func(ctx context.Context, ref string) (string, bool)
}

// outcome is what a run of a pass came to.
type outcome struct {
	messages []Message
	changed  bool
	report   Report
	archive  *archive
	// freed is the tokens saved, and rewritten those from the first edit on,
	// which lose their cache.
	freed, rewritten int
	tooLarge         *TooLargeError
}

func (p *pass) newArchive(ctx context.Context, readOnly bool) *archive {
	return &archive{
		load:     func(ref string) (string, bool) { return p.load(ctx, ref) },
		readOnly: readOnly, refs: map[string]string{}, staged: map[string]string{},
	}
}

func (p *pass) sizeOf(messages []Message) size {
	s := size{tokens: p.request.with(messages).used(), bytes: p.headBytes}
	for i := range messages {
		s = s.plus(bulkOf(messages[i].Parts))
	}
	return s
}

// run calls the strategy, guards its result, and falls back on the last resort.
func (p *pass) run(ctx context.Context, models Summarizers, readOnly bool) outcome {
	r := p.request.with(p.messages)
	r.Summarizers, r.archive = models, p.newArchive(ctx, readOnly)
	out := outcome{archive: r.archive}

	if now := p.sizeOf(r.Messages); now.bytes > p.limit.bytes || now.images > p.limit.images {
		r.Messages = r.shedMedia(now, p.limit)
		now = p.sizeOf(r.Messages)
		r.Budget.Used = now.tokens
		r = p.narrow(r, now)
	}

	res, err := p.compact(ctx, r)
	out.report = Report{Warnings: res.Report.Warnings}
	if err != nil {
		out.report.Warnings = append(out.report.Warnings, err)
	} else {
		r.Messages = res.Messages
		out.report.Stages, out.report.Phase, out.report.Summarized = res.Report.Stages, res.Report.Phase, res.Report.Summarized
	}
	if !p.over && sameMessages(p.messages, r.Messages) {
		return out
	}
	if r.Meter.unreasoned {
		r.Messages = stripReasoning(r.Messages)
	}
	// What is left may have more bytes to a token than the whole had, and need another round.
	const rounds = 4
	now := p.sizeOf(r.Messages)
	for round := 0; p.over && round < rounds && ctx.Err() == nil; round++ {
		if now.bytes <= p.limit.bytes && (round > 0 || r.fits()) {
			break
		}
		r = p.narrow(r, now)
		r.Messages, out.report.LastResort = r.lastResort(), true
		now = p.sizeOf(r.Messages)
	}
	out.messages, out.changed = r.Messages, true
	out.tooLarge = tooLarge(now, p.limit, p.blame(r))
	whole := r.Meter.withReasoning()
	shared := sharedPrefix(p.messages, r.Messages)
	out.rewritten = whole.Messages(r.Messages[shared:]...)
	out.freed = whole.Messages(p.messages[shared:]...) - out.rewritten
	return out
}

// narrow returns r with a window in which text of now's density is within the
// limit in bytes.
func (p *pass) narrow(r Request, now size) Request {
	if now.bytes > p.limit.bytes {
		window := int(0.8 * float64(now.tokens) * float64(p.limit.bytes) / float64(now.bytes))
		r.Budget.Window, r.Target = min(r.Budget.Window, window), min(r.Target, window/2)
	}
	return r
}

// compact returns the strategy's result if it keeps the promise.
func (p *pass) compact(ctx context.Context, r Request) (res Result, err error) {
	defer func() {
		if v := recover(); v != nil {
			res, err = Result{}, fmt.Errorf("winnow: strategy panicked: %v", v)
		}
	}()
	if res, err = p.strategy.Compact(ctx, r.with(clone(r.Messages))); err != nil {
		return Result{}, fmt.Errorf("winnow: strategy failed: %w", err)
	}
	if sameMessages(r.Messages, res.Messages) {
		return res, nil
	}
	return res, check(r.Messages, res.Messages, p.provider, r.Meter.unreasoned)
}

func sameMessages(a, b []Message) bool { return len(a) == len(b) && sharedPrefix(a, b) == len(a) }

func sharedPrefix(a, b []Message) int {
	n := 0
	for n < min(len(a), len(b)) && a[n].Role == b[n].Role &&
		slices.EqualFunc(a[n].Parts, b[n].Parts, func(p, q Part) bool { return sameContent(&p, &q) }) {
		n++
	}
	return n
}

// blame names what keeps the smallest request from fitting.
func (p *pass) blame(r Request) string {
	switch {
	case r.Meter.Overhead() > p.limit.tokens:
		return "the system prompt and tools"
	case r.Fixed() > p.limit.tokens:
		return "the opening, with the system prompt and tools"
	}
	return "the opening and what is pinned, pending or newest"
}

func tooLarge(now, limit size, what string) *TooLargeError {
	switch {
	case now.tokens > limit.tokens:
		return &TooLargeError{What: what, Size: now.tokens, Limit: limit.tokens, Unit: "tokens"}
	case now.bytes > limit.bytes:
		return &TooLargeError{What: what, Size: now.bytes, Limit: limit.bytes, Unit: "bytes"}
	case now.images > limit.images:
		return &TooLargeError{What: what, Size: now.images, Limit: limit.images, Unit: "images"}
	}
	return nil
}

// finish runs the pass for real if a model is to be used, and archives what goes.
// dry is its outcome without one, and stands if the real one is no use.
func (p *pass) finish(ctx context.Context, dry outcome, models Summarizers, put func(map[string]string) error) (outcome, error) {
	out, replay := dry, Summarizers{}
	if models.any() {
		var recorded Summarizers
		recorded, replay = models.recorded()
		out = p.run(ctx, recorded, false)
		if !out.changed || out.tooLarge != nil || out.freed <= 0 && !p.over {
			dry.report.Warnings = out.report.Warnings
			out, replay = dry, Summarizers{}
		}
	}
	if err := ctx.Err(); err != nil || !out.changed {
		return out, err
	}
	p.account(&out)
	if len(out.archive.staged) == 0 {
		return out, nil
	}
	err := put(out.archive.staged)
	if err == nil || ctx.Err() != nil {
		return out, ctx.Err()
	}
	// Make it again without references, from the same summaries.
	warnings := append(out.report.Warnings, fmt.Errorf("winnow: archive not written: %w", err))
	out = p.run(ctx, replay, true)
	out.report.Warnings = warnings
	if out.changed {
		p.account(&out)
	}
	return out, ctx.Err()
}

// errNotNow is how summarizers fail in a dry run.
var errNotNow = errors.New("winnow: no model is called in this run")
