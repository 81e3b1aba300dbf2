package strategies

import (
	"context"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
)

// Staged compacts in stages, each of which starts at a higher usage and forgets more than the one
// before. [winnow.Stage] describes them. It runs the stages that the usage requires, lowest first,
// and stops as soon as the target is met.
//
// It cuts by use as well as by age. Below the rung of Microcompact, nothing that was gathered for the live
// request is cut unless it is repeated or superseded. At any usage, a step stays for as long as the agent's
// calls keep quoting its output, or its output holds instructions that were loaded for the live request. Such
// steps may take nearly half of the room beyond the default target, or half of what a chosen target leaves.
//
// The digest tells of what was removed. It holds, in order, what the user said, what the agent
// answered, and each call with its outcome. After that come excerpts of the files and commands in
// use. If the conversation has a summarizer, the digest holds its summary too.
//
// The phase in the report is the highest stage that changed anything.
type Staged struct {
	// Keep is the least number of recent steps that the first three stages leave whole. More steps
	// stay if the target has room for them. Zero means 2.
	Keep int
	// AllStages runs every required stage, even once the target is met, and whatever is in use.
	AllStages bool
}

// Threshold implements [winnow.Thresholder]. It returns the share of the window at which the first
// stage starts.
func (Staged) Threshold() float64 { return float64(winnow.BudgetReduce.Percent()) / 100 }

// AutoRecall returns the settings that apply if [winnow.Options.AutoRecall] is nil: it is on.
func (Staged) AutoRecall() *winnow.AutoRecall { return &winnow.AutoRecall{} }

// Compact implements [winnow.Compactor].
func (s Staged) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	req = req.WithDefaults()
	stages := req.Budget.RequiredStages()
	if req.Force {
		stages = winnow.Stages()
	}
	if len(stages) == 0 {
		return winnow.Result{Messages: req.Messages}, ctx.Err()
	}
	// If a compaction is asked for although the target is met, or comes with instructions, the
	// caller wants a summary. The stages must then go on at least until steps are folded.
	until := winnow.Stage(0)
	if req.Force && (req.Budget.Used <= req.Target || req.Summarizers.Instructions != "") {
		until = winnow.Microcompact
	}
	required := len(req.Budget.RequiredStages())
	return s.climb(ctx, req, stages, true, func(l *ladder, done winnow.Stage) bool {
		return done >= until && (!s.AllStages || int(done) >= required) && l.expected() <= req.Target
	})
}

// Run runs a single stage, whatever the usage is and whatever is in use.
func (s Staged) Run(ctx context.Context, stage winnow.Stage, req winnow.Request) (winnow.Result, error) {
	if !slices.Contains(winnow.Stages(), stage) {
		return winnow.Result{}, fmt.Errorf("strategies: unknown %s", stage)
	}
	return s.climb(ctx, req, []winnow.Stage{stage}, false, func(*ladder, winnow.Stage) bool { return true })
}

// climb runs stages until enough is true, and then writes the digest. If refill is set, it
// gives room that the digest does not need back to the steps, and spares what is in use.
func (s Staged) climb(ctx context.Context, req winnow.Request, stages []winnow.Stage, refill bool, enough func(*ladder, winnow.Stage) bool) (winnow.Result, error) {
	careful := refill && !s.AllStages
	l := newLadder(req, keep(s.Keep), mostDigest, careful)
	report, ran := l.climb(ctx, stages, enough)
	if err := ctx.Err(); err != nil || l.edits == 0 {
		return winnow.Result{Messages: req.Messages}, err
	}
	model := l.model(slices.Contains(report.Stages, winnow.AutoCompact))
	draft := l.draftDigest()
	l.fitDigest(draft)
	// If the digest turned out to need less than its room, the climb is made again with that much, so
	// that more of the recent steps stay as they are.
	needed := l.Meter.Text(l.outline.Digest)
	if model != nil {
		needed += max(l.summaryRoom()-l.Meter.Text(draft.Summary), 0)
	}
	if spare := min(l.room-needed, l.Target-l.used()); spare > l.space/10 && l.Budget.Used > l.Target && refill {
		l = newLadder(req, keep(s.Keep), needed, careful)
		report, _ = l.climb(ctx, ran, enough)
		draft = l.draftDigest()
		l.fitDigest(draft)
	}
	if model != nil && l.edits > 0 {
		var err error
		if report.Summarized, err = l.summarize(ctx, model, &draft); err != nil {
			report.Warnings = append(report.Warnings, fmt.Errorf("strategies: no summary, so the digest was made without a model: %w", err))
		} else {
			l.fitDigest(draft)
		}
	}
	if err := ctx.Err(); err != nil {
		return winnow.Result{}, err
	}
	return l.result(req.Messages, report), nil
}
