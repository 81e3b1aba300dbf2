package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/calibration"
	"github.com/winnow/winnow/internal/each"
	"github.com/winnow/winnow/internal/engine"
	"github.com/winnow/winnow/internal/guard"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/pass"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/report"
	"github.com/winnow/winnow/internal/shrink"
	"github.com/winnow/winnow/internal/summary"
	"github.com/winnow/winnow/internal/twin"
)

// This package calls the engine, so the engine cannot import it and has types of its own.
// This file converts between the two: "import" goes towards the engine, and "export" goes
// towards the caller. Messages are not copied, for the reason that package twin gives.

func importPrompt(p Prompt) llm.Prompt         { return twin.Cast[llm.Prompt](p) }
func importMessages(m []Message) []llm.Message { return twin.Cast[[]llm.Message](m) }
func exportMessages(m []llm.Message) []Message { return twin.Cast[[]Message](m) }
func importPart(p Part) llm.Part               { return twin.Cast[llm.Part](p) }
func exportPart(p llm.Part) Part               { return twin.Cast[Part](p) }

// config returns the engine's settings. It copies what the caller could change later.
func (o *Options) config(window int, strategy Compactor) engine.Config {
	c := engine.Config{
		ID: o.ID, Store: o.Store, Policy: importPolicy(o.Policy).Over(policy.Default(window)),
		UsualSpan: o.Policy.MinSpan == 0, Reduce: importReducers(maps.Clone(o.Reducers)),
		Strategy: importStrategy(strategy), Threshold: func() float64 { return 0 },
		Counter: o.Counter, Models: importModels(o.Summarizers), PinnedTools: slices.Clone(o.PinnedTools), Files: importFiles(o.Files),
		Ranker: o.Ranker, Cache: llm.Cache(o.Cache), MaxBytes: o.MaxBytes, MaxImages: o.MaxImages,
		Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
	}
	if s, ok := strategy.(Thresholder); ok {
		c.Threshold = s.Threshold
	}
	if o.AutoRecall != nil {
		c.AutoRecall = new(engine.AutoRecall(*o.AutoRecall))
	}
	if o.MinGain != nil {
		c.MinGain = new(*o.MinGain)
	}
	if hook := o.BeforeCompact; hook != nil {
		c.BeforeCompact = func(ctx context.Context, r report.Report) error { return hook(ctx, exportReport(r)) }
	}
	if hook := o.AfterCompact; hook != nil {
		c.AfterCompact = func(ctx context.Context, r report.Report) { hook(ctx, exportReport(r)) }
	}
	return c
}

func importStrategy(strategy Compactor) pass.Strategy {
	return func(ctx context.Context, r pass.Request) ([]llm.Message, report.Report, error) {
		res, err := strategy.Compact(ctx, Request{
			Messages: exportMessages(r.Messages), Budget: Budget{r.Tokens, r.Window}, Target: r.Target, Force: r.Force, MinBatch: r.MinBatch,
			Hint: r.Hint, Summarizers: exportModels(r.Models), Meter: &Meter{r.Meter}, Files: exportFiles(r.Files),
			RecallTool: r.RecallTool, pass: &r.Job,
		})
		done := res.Report
		stages := each.Map(done.Stages, func(s Stage) policy.Stage { return policy.Stage(s) })
		return importMessages(res.Messages), report.Report{Stages: stages, Phase: done.Phase, Summarized: done.Summarized, Warnings: done.Warnings}, err
	}
}

// job returns the request, which a strategy may have changed, as package shrink takes it.
func (r Request) job() shrink.Job {
	var j shrink.Job
	if r.pass != nil {
		j = *r.pass
	}
	j.Messages, j.Window, j.Target, j.Meter, j.RecallTool = importMessages(r.Messages), r.Budget.Window, r.Target, r.Meter.orDefault(), r.RecallTool
	return j
}

func (r Request) archive() *archive.Batch {
	if r.pass == nil {
		return nil
	}
	return r.pass.Archive
}

func usualFiles(call llm.Part) []access.Access { return access.Of(call.Name, call.Text) }

func importFiles(files func(Part) []FileAccess) func(llm.Part) []access.Access {
	if files == nil {
		return usualFiles
	}
	return func(call llm.Part) []access.Access {
		return each.Map(files(exportPart(call)), func(a FileAccess) access.Access {
			return access.Access{Path: a.Path, Op: access.Op(a.Op), From: a.From, To: a.To, Partial: a.Partial}
		})
	}
}

func exportFiles(files func(llm.Part) []access.Access) func(Part) []FileAccess {
	return func(call Part) []FileAccess {
		return each.Map(files(importPart(call)), func(a access.Access) FileAccess { return FileAccess{a.Path, FileOp(a.Op), a.From, a.To, a.Partial} })
	}
}

func importReducers(reducers map[string]Reducer) func(llm.Part, string, int) string {
	return func(call llm.Part, output string, n int) string {
		if reducer := reducers[call.Name]; reducer != nil {
			return reducer(exportPart(call), output, n)
		}
		return ""
	}
}

func importModels(s Summarizers) summary.Models {
	model := func(s Summarizer) summary.Model {
		if s == nil {
			return nil
		}
		return func(ctx context.Context, req summary.Request) (summary.Reply, error) {
			reply, err := s.Summarize(ctx, SummaryRequest(req))
			return summary.Reply(reply), err
		}
	}
	return summary.Models{Main: model(s.Main), Cheap: model(s.Cheap), Window: s.Window, Parallel: s.Parallel, Timeout: s.Timeout, Instructions: s.Instructions}
}

func exportModels(m summary.Models) Summarizers {
	summarizer := func(model summary.Model) Summarizer {
		if model == nil {
			return nil
		}
		return SummarizerFunc(func(ctx context.Context, req SummaryRequest) (Summary, error) {
			reply, err := model(ctx, summary.Request(req))
			return Summary(reply), err
		})
	}
	return Summarizers{summarizer(m.Main), summarizer(m.Cheap), m.Window, m.Parallel, m.Timeout, m.Instructions}
}

func importPolicy(p Policy) policy.Policy {
	return policy.Policy{
		Mode: policy.Mode(p.Mode), Trigger: policy.Trigger(p.Trigger), Target: p.Target,
		MinBatch: p.MinBatch, MinSpan: p.MinSpan, Cooldown: p.Cooldown, Window: p.Window,
	}
}

func exportPolicy(p policy.Policy) Policy {
	return Policy{Mode(p.Mode), Trigger(p.Trigger), p.Target, p.MinBatch, p.MinSpan, p.Cooldown, p.Window}
}

func importStatus(s Status) report.Status {
	limits := calibration.Limits{Size: meter.Size{Tokens: s.Learnt.Window, Bytes: s.Learnt.Bytes, Images: s.Learnt.Images}, Until: s.Learnt.Until}
	return report.Status{Used: s.Budget.Used, Window: s.Budget.Window, Policy: importPolicy(s.Policy), Saved: s.Saved, Running: s.Running, Learnt: limits}
}

func exportStatus(s report.Status) Status {
	return Status{Budget{s.Used, s.Window}, exportPolicy(s.Policy), s.Saved, s.Running, Limits{s.Learnt.Tokens, s.Learnt.Bytes, s.Learnt.Images, s.Learnt.Until}}
}

func exportEntry(e report.Entry) Entry {
	return Entry{
		ID: e.ID, Reason: Origin(e.Reason), Status: RunStatus(e.Status), Started: e.Started, Ended: e.Ended, Policy: exportPolicy(e.Policy),
		Before: e.Before, After: e.After, FirstKept: e.FirstKept, SummaryHash: e.SummaryHash, ErrorHash: e.ErrorHash,
	}
}

func exportReport(r report.Report) Report {
	return Report{
		Decision: Decision(r.Decision), Reason: r.Reason,
		Stages: each.Map(r.Stages, func(s policy.Stage) Stage { return Stage(s) }), Phase: r.Phase, Summarized: r.Summarized, LastResort: r.LastResort,
		Before: r.Before, After: r.After, Window: r.Window, Duration: r.Duration, Summaries: SummaryUsage(r.Summaries),
		Removed:  each.Map(r.Removed, func(r report.Removal) Removal { return Removal{Kind(r.Kind), r.Tool, r.Ref, r.Tokens, r.Cut} }),
		Recalled: each.Map(r.Recalled, func(p report.Passage) Passage { return Passage(p) }),
		Files:    r.Files, Repairs: r.Repairs, Warnings: each.Map(r.Warnings, exportError),
		WarningTexts: each.Map(r.Warnings, func(err error) string { return fmt.Sprint(err) }),
	}
}

// exportError gives the engine's typed errors the types that this package documents. The
// engine never wraps them.
func exportError(err error) error {
	if e, ok := errors.AsType[*report.TooLargeError](err); ok {
		return (*TooLargeError)(e)
	}
	if e, ok := errors.AsType[*guard.Error](err); ok {
		return &RuleError{Rule(e.Rule), e.Detail}
	}
	return err
}
