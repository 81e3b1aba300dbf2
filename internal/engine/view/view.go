package view

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// This file works out the request as it stands: the caller's history with the
// compactions so far applied, repaired and measured. It remembers its work from call
// to call, so that only new messages are hashed, checked and counted.

// View is the request that would be sent if nothing more were done. It is valid until
// its [Viewer] is used again.
type View struct {
	// Match has the checkpoints that apply, and the messages before any repair.
	Match Match
	// Messages are the messages to send, and Chain identifies them.
	Messages []llm.Message
	Chain    history.Chain
	// HasBlock says that one of them has a compaction block.
	HasBlock bool
	// Repairs describes what was mended, by its index in the caller's history.
	Repairs []string
	// Size is that of the whole request. Its tokens are not calibrated.
	Size history.Size
	// Reasoning is the number of those tokens that are reasoning.
	Reasoning int
	// Recalled is the number of them that are attachments.
	Recalled int
}

// Viewer makes the views of one conversation. It holds only caches, so no decision
// depends on what it has seen before. It is not safe for concurrent use.
type Viewer struct {
	counter tokens.Counter
	meter   *history.Meter
	matcher matcher
	// head is the prompt that the meter was made for, without its messages.
	head llm.Prompt
	// There is one list for the caller's messages, one for those with a checkpoint applied, one for
	// those that were repaired, and one for those with attachments added. Most calls use only the first.
	given, applied, mended, attached list
}

// NewViewer returns a viewer that counts with counter, or by the model's family if
// that is nil.
func NewViewer(counter tokens.Counter) *Viewer { return &Viewer{counter: counter} }

// Given returns the chain of the messages that were last begun.
func (v *Viewer) Given() history.Chain { return v.given.Chain }

// Last returns a copy of the messages that were last begun.
func (v *Viewer) Last() []llm.Message { return v.given.Messages() }

// GivenTokens returns the tokens of the prompt that was last begun, given its messages. They are not calibrated.
func (v *Viewer) GivenTokens(messages []llm.Message) int {
	return v.given.measure(messages, v.meter).Tokens + v.meter.Overhead()
}

// Meter returns the meter for the prompt that was last begun.
func (v *Viewer) Meter() *history.Meter { return v.meter }

// Begin takes in the prompt of a new call. It must come before the other methods.
func (v *Viewer) Begin(p *llm.Prompt) {
	v.prepareMeter(p)
	v.given.update(p.Messages)
}

// Freeze promises that the messages of the prompt that was last begun will never be edited.
func (v *Viewer) Freeze(p *llm.Prompt) { v.given.Freeze(p.Messages) }

// HasCall reports whether the prompt that was last begun has a call of the recall tool, given the test for one.
func (v *Viewer) HasCall(p *llm.Prompt, has func(*llm.Message) bool) bool {
	return anyFrom(&v.given.beforeCall, p.Messages, has)
}

// prepareMeter makes the meter right for p, and counts again only what has changed.
func (v *Viewer) prepareMeter(p *llm.Prompt) {
	switch was := &v.head; {
	case v.meter == nil || was.Provider != p.Provider || was.Model != p.Model:
		*v = Viewer{counter: v.counter, meter: history.NewMeter(p, v.counter)}
	case was.System != p.System || was.Extra != p.Extra || !slices.Equal(was.Tools, p.Tools):
		v.meter = v.meter.For(p)
	default:
		return
	}
	v.head = llm.Prompt{System: p.System, Extra: p.Extra, Tools: slices.Clone(p.Tools), Provider: p.Provider, Model: p.Model}
}

// Find applies the newest checkpoint that p agrees with.
func (v *Viewer) Find(p *llm.Prompt, checkpoints []*Checkpoint) Match {
	return v.matcher.Find(p.Messages, v.given.Chain, checkpoints)
}

// Look returns the view of p through the newest of the checkpoints that fits it, with the attachments
// that belong in it. A history that the server holds is only measured.
func (v *Viewer) Look(p *llm.Prompt, rules provider.Rules, checkpoints []*Checkpoint, attachments []*Attachment) View {
	if p.Remote {
		checkpoints, attachments = nil, nil
	}
	match, l := v.Find(p, checkpoints), &v.given
	out := View{Match: match, Messages: match.Messages}
	if match.At != match.Base || match.At.Detached {
		l = &v.applied
		l.update(match.Messages)
	}
	if !p.Remote {
		if r := l.mend(match.Messages, rules); len(r.Notes) > 0 {
			out.Messages, l = r.Messages, &v.mended
			l.update(out.Messages)
			for _, note := range r.Notes {
				at := max(note.Message+len(p.Messages)-len(match.Messages), 0)
				out.Repairs = append(out.Repairs, fmt.Sprintf("message %d: %s", at, note))
			}
		}
	}
	out.Chain, out.HasBlock = l.Chain, anyFrom(&l.beforeBlock, out.Messages, hasBlock)
	if out.attach(attachments) {
		l = &v.attached
		l.update(out.Messages)
	}
	total := l.measure(out.Messages, v.meter)
	out.Reasoning, out.Recalled = total.reasoning, total.recalled
	out.Size = total.Plus(history.Size{Tokens: v.meter.Overhead(), Bytes: history.HeadBytes(p)})
	return out
}

// Unforced returns the checkpoints other than those that a window smaller than this one forced. If p
// is not the full history there is nothing to go back to, and it returns them all.
func (v *Viewer) Unforced(p *llm.Prompt, checkpoints []*Checkpoint, window int) []*Checkpoint {
	forced := func(c *Checkpoint) bool { return c.Window > 0 && c.Window < window }
	if !slices.ContainsFunc(checkpoints, forced) || v.Find(p, checkpoints).Base.Len > 0 {
		return checkpoints
	}
	return slices.DeleteFunc(slices.Clone(checkpoints), forced)
}

// Draft returns a copy of a view for a compaction to work on, repaired as the view is.
func (v *Viewer) Draft(p *llm.Prompt, of View, rules provider.Rules) *Draft {
	d := of.Match.Draft(p.Messages, v.given.Chain)
	if len(of.Repairs) > 0 {
		d.Messages = history.Repair(d.Messages, rules).Messages
	}
	d.Messages = history.MoveDigest(d.Messages)
	return d
}
