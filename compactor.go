package winnow

import "context"

// Compactor is a strategy for making a history smaller.
//
// Compact must not modify the request's messages, though its result may share
// memory with them. To edit a message or a part, copy it and change the copy:
// that keeps the harness's Data with it. Compact keeps no state between calls,
// must be safe for concurrent use, and does no I/O but through the request. With
// nothing to do it returns the messages as they are.
//
// A [Conversation] may call it more than once for one compaction, first with
// summarizers that fail at once, to learn whether a model is worth calling. An
// error, a panic or a result that breaks a [Rule] is reported and not used.
//
// A Compactor may also have the method
//
//	Threshold() float64
//
// to say the lowest [Budget.Ratio] at which it acts, and is then not called below
// it. An infinite threshold turns compaction off, the last resort included.
type Compactor interface {
	Compact(ctx context.Context, req Request) (Result, error)
}

// Request is what a [Compactor] works on. Used alone, only Messages and
// Budget.Window are needed.
type Request struct {
	// Messages are well formed: every call has its result, unless it is pending.
	Messages []Message
	// Budget is the whole request's usage. If Used is zero, the messages are measured.
	Budget Budget
	// Target is the usage to come back to, in tokens. Zero means the default of [Policy].
	Target int
	// Force asks for the target to be met whatever the strategy's own thresholds say.
	Force bool
	// MinBatch is the least to fold at once, in percent of the steps' tokens.
	MinBatch int
	// Hint is the [Prompt]'s.
	Hint string
	// Summarizers are the models that may be used now.
	Summarizers Summarizers
	// Meter measures messages in the units of Budget. Nil means o200k_base, with
	// whatever else Budget.Used holds taken as overhead.
	Meter *Meter
	// Files recognises file access. Nil means the usual tools and shell commands.
	Files func(call Part) []FileAccess
	// RecallTool is the name of [RecallTool] if the prompt offers it, and else "".
	RecallTool string

	archive *archive
}

// defaultTarget is the target in percent of the room that the opening and the
// overhead leave. It is a share of that room, not of the window, so that a large
// system prompt does not squeeze out the whole history.
const defaultTarget = 32

// WithDefaults returns the request with Meter, Budget.Used, Target and Files set.
// A strategy calls it first, so that it can also be used alone.
func (r Request) WithDefaults() Request {
	if r.Meter == nil {
		r.Meter = NewMeter(Prompt{}, nil)
		r.Meter.overhead = max(r.Budget.Used-r.Meter.Messages(r.Messages...), 0)
	}
	if r.Budget.Used == 0 {
		r.Budget.Used = r.used()
	}
	if r.Target == 0 {
		fixed := r.Fixed()
		r.Target = fixed + percentOf(max(r.Budget.Window-fixed, 0), defaultTarget)
	}
	if r.Files == nil {
		r.Files = usualFiles
	}
	return r
}

// Fixed returns the tokens that no compaction can free: the overhead and the opening.
func (r Request) Fixed() int {
	if r.Meter == nil {
		r = r.WithDefaults()
	}
	o := openingOf(r.Messages)
	return r.Meter.Overhead() + r.Meter.Messages(r.Messages[:o.Opening]...) - r.Meter.Text(o.Digest)
}

func (r Request) used() int { return r.Meter.Overhead() + r.Meter.Messages(r.Messages...) }

// with returns the request for other messages.
func (r Request) with(messages []Message) Request {
	r.Messages = messages
	return r
}

// Result is a history to send, and how it came about.
type Result struct {
	// Messages share memory with the history that was given; where nothing had
	// to change, they are that slice.
	Messages []Message
	// Report is complete when it comes from a [Conversation]. A [Compactor] sets
	// only Stages, Phase, Summarized and Warnings.
	Report Report

	sent measurement
}
