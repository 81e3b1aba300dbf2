package compact

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Rehearse makes the compaction without calling a model, to show whether it is worth
// making. It reports whether the strategy asked for one of the models.
func (p *Pass) Rehearse(ctx context.Context, models llm.Summarizers) (trial Outcome, wantsModel bool) {
	var wanted atomic.Bool
	trial = p.run(ctx, probing(models, &wanted), false)
	trial.Report.Warnings = slices.DeleteFunc(trial.Report.Warnings, func(err error) bool { return errors.Is(err, ErrNotNow) })
	return trial, wanted.Load()
}

// Span returns the tokens that a summary would stand for. Those are the tokens of the
// parts that the trial removed or, if it could do nothing, of all the steps.
func (p *Pass) Span(trial Outcome) (tokens int) {
	kept, given := history.CensusOf(trial.Messages), p.Request.Messages
	for _, m := range given[history.OpeningOf(given).First:] {
		for _, part := range m.Parts {
			if !kept.Take(&part) {
				tokens += p.Request.Meter.Part(part)
			}
		}
	}
	return tokens
}

// Preview returns the report of a trial. It cites no references, because nothing has
// been archived yet.
func (p *Pass) Preview(ctx context.Context, trial Outcome) compaction.Report {
	trial.Report.Before, trial.Report.After = p.Request.Tokens, p.Request.Tokens
	if trial.Changed {
		trial.batch = p.newBatch(ctx, true)
		p.account(&trial)
		trial.Report.After = p.SizeOf(trial.Messages).Tokens
	}
	return trial.Report
}

// Finish makes a trial real. If there are models it runs the pass again with them, and
// falls back on the trial if that is of no use. Then it archives what goes. The only
// error is the context's.
func (p *Pass) Finish(ctx context.Context, trial Outcome, models llm.Summarizers) (out Outcome, _ error) {
	if deadline, ok := ctx.Deadline(); ok {
		// The other half is for the rest of this call, and for the model call that it comes before.
		models = until(models, time.Now().Add(time.Until(deadline)/2))
	}
	models, usage := metered(models, p.Request.Meter)
	models, prompts := overheard(models)
	defer func() { out.Report.Summaries, out.Prompts = usage(), prompts() }()
	out, replay := trial, llm.Summarizers{}
	if HasModel(models) {
		var live llm.Summarizers
		live, replay = recording(models)
		out = p.run(ctx, live, false)
		if !out.Changed || out.TooLarge != nil || out.Freed <= 0 && !p.Over {
			trial.Report.Warnings = out.Report.Warnings
			out, replay = trial, llm.Summarizers{}
		}
	}
	if err := ctx.Err(); err != nil || !out.Changed {
		return out, err
	}
	err := p.archive(ctx, &out)
	if err == nil || ctx.Err() != nil {
		return out, ctx.Err()
	}
	// The result cites texts that are not there. Make it again without references, from
	// the same summaries.
	warnings, page := append(out.Report.Warnings, err), out.Page
	out = p.run(ctx, replay, true)
	out.Report.Warnings, out.Page = warnings, page
	if out.Changed {
		p.account(&out)
	}
	return out, ctx.Err()
}

// Adopt returns the outcome of an edit that the engine made itself, and archives what
// that edit removed. If the store fails, the report cites no references.
func (p *Pass) Adopt(ctx context.Context, messages []llm.Message) (Outcome, error) {
	out := Outcome{Changed: true, Messages: messages, batch: p.newBatch(ctx, false)}
	if err := p.archive(ctx, &out); err != nil {
		out.Report.Warnings = append(out.Report.Warnings, err)
		out.batch = p.newBatch(ctx, true)
		p.account(&out)
	}
	return out, ctx.Err()
}
