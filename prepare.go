package winnow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/recall"
)

// newPass returns a pass over the view, with the options and the policy turned
// into a strategy's request.
func (f *fitting) newPass() *pass {
	meter := *f.meter
	meter.scale, meter.unreasoned = f.state.Learnt.of(f.prompt.Model).scale(), f.prompt.bindsReasoning()
	// What the provider counted beyond our estimate and its scale stays whatever is removed.
	unseen := max(f.used-meter.scaled(f.view.size.tokens), 0)
	meter.overhead += int(float64(unseen) / meter.scale)

	store, id := f.opts.Store, f.opts.ID
	p := &pass{
		draft: f.trackers.draft(f.view, &f.prompt), strategy: f.strategy, provider: f.prompt.provider(),
		limit: f.limit, headBytes: f.prompt.headBytes(), over: f.over(),
		load: func(ctx context.Context, ref string) (string, bool) {
			text, err := store.Get(ctx, id, ref)
			return text, err == nil
		},
	}
	f.mark(p.messages)
	r := Request{
		Messages: p.messages, Budget: Budget{f.used, f.limit.tokens}, Target: percentOf(f.limit.tokens, f.policy.Target),
		MinBatch: f.policy.MinBatch, Hint: f.prompt.Hint, Meter: &meter, Files: f.opts.Files,
	}
	if slices.ContainsFunc(f.prompt.Tools, func(t Tool) bool { return t.Name == recall.Name }) {
		r.RecallTool = recall.Name
	}
	p.request = r.WithDefaults()
	p.request.Files = remembered(p.request.Files)
	p.request.Target = f.target(p.request)
	return p
}

// target returns r's target, or a lower one where the trigger calls for it. Without
// that, a low trigger would be reached again at once.
func (f *fitting) target(r Request) int {
	trigger := min(f.trigger(), f.limit.tokens)
	if trigger == 0 || f.policy.Target > 0 && r.Target < trigger {
		return r.Target
	}
	// The default keeps the same distance from a trigger as from the ladder's fold.
	fixed := r.Fixed()
	return min(r.Target, fixed+max(trigger-fixed, 0)*defaultTarget/Microcompact.Percent())
}

// mark tells strategies what the options and the provider want kept.
func (f *fitting) mark(messages []Message) {
	if len(f.opts.PinnedTools) > 0 {
		for _, s := range OutlineOf(messages).Steps {
			for _, out := range s.Outputs {
				p := &messages[out.Message].Parts[out.Part]
				p.Pinned = p.Pinned || slices.Contains(f.opts.PinnedTools, out.Call.Name)
			}
		}
	}
	if f.prompt.provider() == Anthropic && !f.prompt.bindsReasoning() {
		holdTurnStart(messages)
	}
}

// models returns the summarizers with this call's window and instructions.
func (f *fitting) models() Summarizers {
	s := f.opts.Summarizers
	s.Window = cmp.Or(s.Window, f.limit.tokens+f.prompt.Reserve)
	s.Instructions = strings.TrimSpace(s.Instructions + "\n" + f.instructions)
	return s
}
