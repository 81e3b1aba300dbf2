package strategies

import (
	"context"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
)

// Staged climbs the ladder of [winnow.Stage]. The stages that the usage requires
// run lowest first, until the target is met. What they remove is remembered in
// the digest: the user's words, a summary or a log, and the names and excerpts of
// the files and commands in use. Its phase is the highest stage that did anything.
type Staged struct {
	// Keep is the fewest steps that stay whole below [winnow.ContextCollapse].
	// More do if the target has room. Zero means 2.
	Keep int
	// AllStages runs every required stage, even once the target is met.
	AllStages bool
}

// Threshold returns the ladder's first rung.
func (Staged) Threshold() float64 { return float64(winnow.BudgetReduce.Percent()) / 100 }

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
	// A compaction that is asked for below the target, or with something to say
	// of the summary, is a request for a summary.
	until := winnow.Stage(0)
	if req.Force && (req.Budget.Used <= req.Target || req.Summarizers.Instructions != "") {
		until = winnow.Microcompact
	}
	required := len(req.Budget.RequiredStages())
	return s.climb(ctx, req, stages, true, func(l *ladder, done winnow.Stage) bool {
		return done >= until && (!s.AllStages || int(done) >= required) && l.expected() <= req.Target
	})
}

// Run runs one stage alone, whatever the usage.
func (s Staged) Run(ctx context.Context, stage winnow.Stage, req winnow.Request) (winnow.Result, error) {
	if !slices.Contains(winnow.Stages(), stage) {
		return winnow.Result{}, fmt.Errorf("strategies: unknown %s", stage)
	}
	return s.climb(ctx, req, []winnow.Stage{stage}, false, func(*ladder, winnow.Stage) bool { return true })
}

// climb runs stages until enough is true, and then writes the digest. If refill is set, it
// gives room that the digest does not need back to the steps.
func (s Staged) climb(ctx context.Context, req winnow.Request, stages []winnow.Stage, refill bool, enough func(*ladder, winnow.Stage) bool) (winnow.Result, error) {
	l := newLadder(req, keep(s.Keep), mostDigest)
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
		l = newLadder(req, keep(s.Keep), needed)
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
