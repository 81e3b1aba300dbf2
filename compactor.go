package winnow

import (
	"context"
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/policy"
)

// Compactor is a strategy for making a history smaller.
//
// Compact must not modify the request's messages, though its result may share memory with
// them. To edit a message or a part, copy it and change the copy: that keeps the harness's
// Data with it. Compact keeps no state between calls, must be safe for concurrent use, and
// does no I/O but through the request. With nothing to do it returns the messages as they are.
//
// A [Conversation] may call it more than once for one compaction, first with summarizers
// that fail at once, to learn whether a model is worth calling. An error, a panic or a
// result that breaks a [Rule] is reported and not used.
//
// A Compactor may also be a [Thresholder]. One that wraps another, for example to log its
// calls, must be a Thresholder too, and pass on the threshold of the one that it wraps.
// Otherwise a wrapped strategy that never compacts is taken for one that failed, and the last
// resort removes messages in its place.
type Compactor interface {
	Compact(ctx context.Context, req Request) (Result, error)
}

// Thresholder is a [Compactor] that says when it acts.
type Thresholder interface {
	// Threshold returns the lowest [Budget.Ratio] at which the strategy acts, from 0 to 1. The
	// strategy is not called below that ratio, unless the policy or the caller asks for it. An
	// infinite threshold turns compaction off, the last resort included. A strategy without
	// this method has a threshold of 0.
	Threshold() float64
}

// Request is what a [Compactor] works on. To use a strategy alone, without a conversation,
// set only Messages and Budget.Window.
type Request struct {
	// Messages are well formed: every call has its result, unless it is pending.
	Messages []Message
	// Budget is the usage of the whole request. If Used is zero, the messages are measured.
	Budget Budget
	// Target is the usage to come back to, in tokens. Zero means the default of [Policy].
	Target int
	// Force asks the strategy to meet the target whatever its own thresholds say.
	Force bool
	// MinBatch is the least to fold at once, as a percentage of the tokens in the steps.
	MinBatch int
	// Hint is the hint of the [Prompt]. It says what the agent is doing now.
	Hint string
	// Summarizers are the models that may be used now.
	Summarizers Summarizers
	// Meter measures messages in the units of Budget. If it is nil, o200k_base is used, and
	// whatever Budget.Used holds beyond the messages is taken for overhead.
	Meter *Meter
	// Files tells which files a call uses. If it is nil, the usual tools and shell commands
	// are recognised.
	Files func(call Part) []FileAccess
	// RecallTool is the name of [RecallTool] if the prompt offers it, and otherwise "".
	RecallTool string
	// Fleeting says that the harness has been seen to shorten old outputs itself. Whatever is quoted from a long
	// output will then soon have to go, and the cache with it.
	Fleeting bool

	// pass connects the methods below to the compaction in progress. It is zero when a
	// strategy is used alone.
	pass compact.Job
}

// WithDefaults returns the request with Meter, Budget.Used, Target and Files set. A strategy
// calls it first, so that the strategy can also be used alone.
func (r Request) WithDefaults() Request {
	if r.Meter == nil {
		m := r.Meter.orDefault()
		r.Meter = &Meter{m.WithOverhead(max(r.Budget.Used-m.Messages(r.Messages...), 0))}
	}
	if r.Budget.Used == 0 {
		r.Budget.Used = r.job().Used()
	}
	if r.Target == 0 {
		r.Target = policy.DefaultTarget(r.job().Fixed(), r.Budget.Window)
	}
	if r.Files == nil {
		r.Files = usualFiles
	}
	return r
}

// Fixed returns the tokens that no compaction can free: the overhead and the opening.
func (r Request) Fixed() int { return r.WithDefaults().job().Fixed() }

// Drop removes the steps for which drop is true, and reports which went. It is how a
// strategy removes steps and keeps the promise.
//
// A step stays regardless if it is the newest, if it holds something pinned or a pending
// call, or if it is tied to a step that stays. The system messages of the steps that go
// move to the end of the opening. The user's messages move into the digest, where the
// newest and the pinned ones stay whole, and the others share room tokens.
func (r Request) Drop(room int, drop func(step int) bool) (messages []Message, dropped []bool) {
	return r.WithDefaults().job().Drop(room, drop)
}

// Cut returns p as a stub, whose text is head, then the note in brackets, then tail. The
// note should say what went. Cut archives the original, and adds how to get it back if the prompt
// offers the recall tool.
func (r Request) Cut(p Part, head, note, tail string) Part {
	return compact.Job{Archive: r.pass.Archive, RecallTool: r.RecallTool}.Cut(p, head, note, tail)
}

// Shorten cuts the output of a call to about maxBytes, and returns the pieces for [Request.Cut]. It
// uses the tool's [Reducer] if there is one. Otherwise JSON loses whole records and the ends of long
// values, and other text loses its middle, between lines or sentences. If the output is short enough
// already, it is returned as head, and note is empty.
func (r Request) Shorten(call Part, output string, maxBytes int) (head, note, tail string) {
	cut := r.pass.Shorten(call, output, maxBytes)
	return cut.Head, cut.Note, cut.Tail
}

// Original returns the text that p had before any compaction, if the archive still has it.
// Otherwise it returns the text that p has now.
func (r Request) Original(p Part) string {
	text, _ := r.pass.Archive.Original(p)
	return text
}

// Keep archives the original text of p, and returns the reference to cite for it. It returns
// "" if the text could not be read back, as when a strategy is used alone. What a strategy
// removes is archived whether or not it calls Keep.
func (r Request) Keep(p Part) string { return r.pass.Archive.KeepPart(p) }

// asStrategy returns a compactor in the form in which the engine calls it.
func asStrategy(strategy Compactor) compact.Strategy {
	return func(ctx context.Context, r compact.Input) ([]Message, Report, error) {
		res, err := strategy.Compact(ctx, Request{
			Messages: r.Messages, Budget: Budget{Used: r.Tokens, Window: r.Window}, Target: r.Target, Force: r.Force, MinBatch: r.MinBatch,
			Hint: r.Hint, Summarizers: r.Models, Meter: &Meter{r.Meter}, Files: r.Files, RecallTool: r.RecallTool, Fleeting: r.Fleeting, pass: r.Job,
		})
		done := res.Report
		return res.Messages, Report{Stages: slices.Clone(done.Stages), Phase: done.Phase, Summarized: done.Summarized, Warnings: done.Warnings}, err
	}
}

// job returns the request, which a strategy may have changed, as package compact takes it.
func (r Request) job() compact.Job {
	j := r.pass
	j.Messages, j.Window, j.Target, j.Meter, j.RecallTool = r.Messages, r.Budget.Window, r.Target, r.Meter.orDefault(), r.RecallTool
	return j
}

func usualFiles(call Part) []FileAccess { return tooluse.Files(call.Name, call.Text) }

// Result is a history to send, and how it came about.
type Result struct {
	// Messages share memory with the history that was given. If nothing had to change, they
	// are that very slice.
	Messages []Message
	// Report is complete when it comes from a [Conversation]. A [Compactor] sets only Stages,
	// Phase, Summarized and Warnings.
	Report Report

	// receipt tells Observe which request the usage belongs to.
	receipt engine.Receipt
}

// FileAccess is one use of a file by a tool call. See [compaction.FileAccess].
type FileAccess = compaction.FileAccess

// FileOp is what a tool call does to a file.
type FileOp = compaction.FileOp

// The file operations.
const (
	FileRead  = compaction.FileRead
	FileEdit  = compaction.FileEdit
	FileWrite = compaction.FileWrite
)
