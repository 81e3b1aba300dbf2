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
	return s.climb(ctx, req, stages, func(l *ladder, done winnow.Stage) bool {
		return done >= until && (!s.AllStages || int(done) >= required) && l.expected() <= req.Target
	})
}

// Run runs one stage alone, whatever the usage.
func (s Staged) Run(ctx context.Context, stage winnow.Stage, req winnow.Request) (winnow.Result, error) {
	if !slices.Contains(winnow.Stages(), stage) {
		return winnow.Result{}, fmt.Errorf("strategies: unknown %s", stage)
	}
	return s.climb(ctx, req, []winnow.Stage{stage}, func(*ladder, winnow.Stage) bool { return true })
}

func (s Staged) climb(ctx context.Context, req winnow.Request, stages []winnow.Stage, enough func(*ladder, winnow.Stage) bool) (winnow.Result, error) {
	l := newLadder(req, keep(s.Keep))
	var report winnow.Report
	for _, stage := range stages {
		before := l.edits
		if l.run(stage); l.edits > before {
			report.Stages, report.Phase = append(report.Stages, stage), int(stage)
		}
		if ctx.Err() != nil || enough(l, stage) {
			break
		}
	}
	if l.edits > 0 {
		l.writeDigest(ctx, &report)
	}
	if err := ctx.Err(); err != nil {
		return winnow.Result{}, err
	}
	return l.result(req.Messages, report), nil
}
