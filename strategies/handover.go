package strategies

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/digest"
	"github.com/winnow/winnow/internal/inventory"
	"github.com/winnow/winnow/internal/summary"
)

const (
	// A summary gets this percentage of the digest, within bounds in tokens.
	summaryShare, leastSummary, mostSummary = 25, 200, 4000
)

// writeDigest brings the digest up to date with all that the climb removed.
func (l *ladder) writeDigest(ctx context.Context, report *winnow.Report) {
	d := digest.Parse(l.outline.Digest)
	// A digest with nothing else to say was not written, and so has not kept count.
	d.Steps, d.Recall = l.all[len(l.all)-1].number-len(l.live), l.RecallTool
	if text, err := l.summarize(ctx, d, slices.Contains(report.Stages, winnow.AutoCompact)); err != nil {
		report.Warnings = append(report.Warnings, fmt.Errorf("strategies: no summary, so the digest was made without a model: %w", err))
	} else if text != "" {
		d.Summary, d.Log, report.Summarized = text, nil, true
	}

	inv := inventory.New(d, l.Meter.Text)
	for _, r := range l.all {
		if ctx.Err() != nil {
			return
		}
		inv.Add(l.step(r, report.Summarized))
	}
	inv.Hint(l.Hint)
	for _, m := range winnow.WithDigest(l.Messages, "") {
		for _, p := range m.Parts {
			if p.Kind != winnow.KindReasoning {
				inv.Visible(p)
			}
		}
	}
	// The digest gives way to the steps that stay, if they leave it no room.
	const margin = 2 // percent of the window
	free := l.Budget.Window*(100-margin)/100 - l.used() + l.Meter.Text(l.outline.Digest)
	// Nor does it take back all that a light pass has freed.
	room := min(l.room, l.Meter.Text(l.outline.Digest)+l.removed*9/10)
	if free > l.room/4 {
		room = min(room, free)
	}
	l.replace(winnow.WithDigest(l.Messages, inv.Digest(room, free).String()))
}

// step returns a record as the inventory takes it.
func (l *ladder) step(r *record, summarized bool) inventory.Step {
	s := inventory.Step{Number: r.number, Gone: r.folded, Log: r.folded && !summarized}
	for i, m := range r.messages {
		for _, p := range m.Parts {
			switch {
			case m.IsOutput(p) || m.Nudge:
			case p.Kind == winnow.KindReasoning:
				s.Thought = append(s.Thought, p.Text)
			case p.Kind == winnow.KindText && i < r.reply:
				s.Said = append(s.Said, p.Text)
			case p.Kind == winnow.KindText && m.Role == winnow.RoleUser:
				s.User = append(s.User, p.Text)
			}
		}
	}
	for _, e := range r.outputs {
		x := inventory.Exchange{Tool: e.call.Name, Arguments: e.call.Text, Files: e.files, Failed: e.output.Error}
		if x.Gone = r.folded || e.cut; x.Gone {
			x.Output, x.Mark = l.Original(e.output), l.mark(e.output)
		}
		s.Exchanges = append(s.Exchanges, x)
	}
	return s
}

// summarize returns a model's summary of the folded steps, or "" if there is no
// model or nothing was folded.
func (l *ladder) summarize(ctx context.Context, d digest.Digest, main bool) (string, error) {
	models := l.Summarizers
	model := models.Cheap
	if model == nil || main && models.Main != nil {
		model = models.Main
	}
	if model == nil || !slices.ContainsFunc(l.all, func(r *record) bool { return r.folded }) {
		return "", nil
	}
	ask := func(ctx context.Context, req summary.Request) (summary.Reply, error) {
		reply, err := model.Summarize(ctx, winnow.SummaryRequest(req))
		return summary.Reply(reply), err
	}
	job := summary.Job{
		Model: ask, Instructions: models.Instructions, Hint: l.Hint, Count: l.Meter.Text,
		MaxTokens: min(max(l.room*summaryShare/100, leastSummary), mostSummary),
		Window:    models.Window, Parallel: models.Parallel, Timeout: models.Timeout,
		// The log covers the steps that no summary has.
		Previous: strings.TrimSpace(d.Summary + "\n" + strings.Join(d.Log, "\n")),
	}
	if job.Window == 0 {
		job.Window = l.Budget.Window
	}
	for _, m := range winnow.WithDigest(l.Messages[:l.outline.Opening], "") {
		if m.Role == winnow.RoleUser {
			job.Goal = l.transcript([]winnow.Message{m})
		}
	}
	for _, r := range l.all {
		if r.folded {
			job.Steps = append(job.Steps, l.transcript(r.messages))
		}
	}
	return summary.Write(ctx, job)
}

// transcript renders messages as plain text, with originals in place of stubs.
// Reasoning is left out: it is the model's scratch work, and often encrypted.
func (l *ladder) transcript(messages []winnow.Message) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			label := string(m.Role)
			switch {
			case p.Kind == winnow.KindReasoning:
				continue
			case p.Kind == winnow.KindCall:
				label = "call of " + p.Name
			case p.Error:
				label = "tool error"
			case m.IsOutput(p):
				label = "tool output"
			case p.Kind != winnow.KindText:
				label += ", " + string(p.Kind)
			}
			// Indenting keeps a tool's output from passing for the user's words.
			fmt.Fprintf(&b, "[%s]\n %s\n", label, strings.ReplaceAll(l.Original(p), "\n[", "\n ["))
		}
	}
	return b.String()
}
