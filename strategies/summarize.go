package strategies

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
)

// A summary gets summaryShare percent of the space for history, within these bounds in tokens.
const summaryShare, leastSummary, mostSummary = 20, 200, 4000

// model returns the summarizer for a climb, or nil if there is none. Top says that the climb
// reached the last stage, for which the main model is preferred.
func (l *ladder) model(top bool) winnow.Summarizer {
	switch s := l.Summarizers; {
	case s.Main != nil && (top || s.Cheap == nil):
		return s.Main
	case s.Cheap != nil:
		return s.Cheap
	}
	return l.Summarizers.Own
}

func (l *ladder) summaryRoom() int {
	return min(max(l.space*summaryShare/100, leastSummary), mostSummary)
}

// summarize brings the summary in d up to date, and reports whether it called the model.
//
// The model sees all that has left the request since the last summary, whichever stage removed it.
// That includes steps that stay but have had a result cut, now or in an earlier pass. The digest
// counts those, so that they are not paid for again when they are folded.
func (l *ladder) summarize(ctx context.Context, model winnow.Summarizer, d *digest.Digest) (bool, error) {
	was := digest.Parse(l.given.Outline.Digest)
	var steps []string
	for _, e := range was.Story {
		if !e.Summarized {
			steps = append(steps, l.entryTranscript(e))
		}
	}
	seen := min(max(was.Ahead, 0), len(l.all))
	end := seen
	for i := seen; i < len(l.all); i++ {
		if l.all[i].folded || l.all[i].hasStub() {
			end = i + 1
		}
	}
	for _, r := range l.all[seen:end] {
		steps = append(steps, l.transcript(r.messages, r.outputs))
	}
	if len(steps) > 0 || l.Summarizers.Instructions != "" && l.Force && d.Summary != "" {
		text, ofHistory, err := compact.Summarize(ctx, l.job(model, d.Summary, steps))
		if err != nil {
			return false, err
		}
		if d.Summary = text; ofHistory {
			end = max(end, len(l.all)-1)
		}
	}
	d.Ahead = 0
	for _, r := range l.all[:end] {
		if !r.folded {
			d.Ahead++
		}
	}
	for i := range d.Story {
		if d.Story[i].Summarized = true; l.RecallTool == "" {
			d.Story[i].Ref = "" // It was kept only for the summary.
		}
	}
	return d.Summary != was.Summary || len(steps) > 0, nil
}

func (l *ladder) job(model winnow.Summarizer, previous string, steps []string) compact.SummaryJob {
	s := l.Summarizers
	job := compact.SummaryJob{
		Model: model.Summarize, Previous: previous, Steps: steps, Instructions: s.Instructions, Hint: l.Hint, Count: l.Meter.Text,
		MaxTokens: l.summaryRoom(), Window: cmp.Or(s.Window, l.Budget.Window), Timeout: s.Timeout,
	}
	if steps := l.given.Outline.Steps; len(steps) > 0 {
		job.Own, job.History = s.Own, l.given.Messages[:steps[len(steps)-1].Start]
	}
	for _, m := range winnow.WithDigest(l.Messages[:l.outline.Opening], "") {
		// After a compaction block, the opening may have no words of the user's.
		if history.IsInput(new(m)) {
			job.Goal = l.transcript([]winnow.Message{m}, nil)
		}
	}
	return job
}

// transcript renders messages as plain text, with originals in place of stubs. It leaves out
// reasoning, which is the model's scratch work and is often encrypted.
func (l *ladder) transcript(messages []winnow.Message, outputs []exchange) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			label := speaker(string(m.Role), m.Name)
			switch {
			case p.Kind == winnow.KindReasoning:
				continue
			case p.Kind == winnow.KindCall:
				label = "call of " + plaintext.Line(p.Name, 64)
			case m.IsOutput(p):
				label = outputLabel(p.Error)
				if len(outputs) > 0 {
					if outputs[0].answersForUser() {
						label = "user, answering through a tool"
					}
					outputs = outputs[1:]
				}
			case m.ToolOutput || p.ToolOutput:
				label = outputLabel(false) + ", " + string(p.Kind)
			case m.Nudge || m.Role == winnow.RoleUser && tooluse.IsStatus(p.Text):
				label = "harness"
			case p.Kind != winnow.KindText:
				label += ", " + string(p.Kind)
			}
			b.WriteString(labelled(label, l.Original(p)))
		}
	}
	return b.String()
}

// entryTranscript renders an entry that was folded when no model could be called.
func (l *ladder) entryTranscript(e digest.Entry) string {
	if !e.IsCall() {
		return labelled(speaker(strings.ToLower(string(e.Kind)), e.Name), l.Original(winnow.Part{Text: e.Text, Ref: e.Ref}))
	}
	return labelled("call", e.Text) + labelled(outputLabel(e.Failed), l.Original(winnow.Part{Text: e.Output, Ref: e.Ref}))
}

func speaker(role, name string) string {
	if name == "" {
		return role
	}
	return role + " " + strconv.Quote(plaintext.Line(name, 64))
}

func outputLabel(failed bool) string {
	if failed {
		return "tool error"
	}
	return "tool output"
}

// labelled indents any line of the text that starts as a label does, so that a tool's output cannot
// pass for the user's words.
func labelled(label, text string) string {
	return "[" + label + "]\n " + strings.ReplaceAll(text, "\n[", "\n [") + "\n"
}
