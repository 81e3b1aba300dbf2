package strategies

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/internal/policy"
)

const (
	// mostDigest is the most tokens that a digest takes. A large window has room for whole steps,
	// and those read better than more excerpts would.
	mostDigest = 32_000
	// leastSpace is the tokens that the history gets however low the target is. In a small window,
	// it gets a tenth of what the opening leaves instead.
	leastSpace = 2000
)

// digestShare is the digest's part, in percent, of what the target leaves for history. The rest is
// for the recent steps. A token of digest holds more than a token of steps, which repeat themselves
// and carry JSON and line numbers.
const digestShare = 90

// ladder holds the state of one climb, which is a run through the stages. A stage only removes
// things, and notes what it removed. The digest is written once at the end, from the original
// texts.
type ladder struct {
	*workspace
	// given tells the story of the history as it was before the climb.
	given *story.Teller
	// all has a record for each step that the history came with. live has the records of the steps
	// that have not been folded.
	all, live []*record
	// recent is the number of last steps that BudgetReduce and Snip leave whole. keep is the number
	// that Microcompact must leave.
	recent, keep int
	// space is the tokens that the target leaves for history, and room is the digest's part of them.
	space, room int
	// removed is the tokens that the stages have freed so far.
	removed int
	// elastic says that nobody has chosen the target, so what is in use may go beyond it.
	elastic bool
}

// record is a step as it was before the climb.
type record struct {
	// number counts from the start of the conversation.
	number   int
	messages []winnow.Message
	reply    int // This many of the messages are the model's.
	outputs  []exchange
	folded   bool
	// gathered says that the step's outputs are cut only if they are repeated or superseded. held says that
	// one of them is in use, so the step is not folded.
	gathered, held bool
}

// exchange is a call with its output.
type exchange struct {
	call, output winnow.Part
	files        []winnow.FileAccess
	// cut says that the output was cut down in this climb, and held that it is in use.
	cut, held bool
}

// hasStub reports whether any output of the step has been cut, in this climb or an earlier one.
func (r *record) hasStub() bool {
	return slices.ContainsFunc(r.outputs, func(e exchange) bool { return e.cut || e.output.Ref != "" })
}

// answersForUser reports whether the output is what a person answered when the call asked them.
func (e *exchange) answersForUser() bool {
	return tooluse.AsksUser(e.call.Name) && !e.output.Error && e.output.Kind == winnow.KindResult
}

// newLadder starts a climb in which the digest takes at most most tokens. If careful is set, it leaves alone
// what the agent is using.
func newLadder(req winnow.Request, keep, most int, careful bool) *ladder {
	l := &ladder{workspace: newWorkspace(req), keep: keep}
	// Percentages of these must not overflow, even for a window that means "no limit".
	l.Budget.Window, l.Target = min(l.Budget.Window, math.MaxInt/100), min(l.Target, math.MaxInt/100)
	given := slices.Clone(l.Messages)
	l.given = l.teller(given)
	before := digest.Head(l.outline.Digest).Steps
	for i, s := range l.outline.Steps {
		r := &record{number: before + i + 1, messages: given[s.Start:s.End], reply: s.Reply - s.Start}
		for _, at := range s.Outputs {
			r.outputs = append(r.outputs, exchange{call: at.Call, output: l.output(at), files: l.Files(at.Call)})
		}
		l.all = append(l.all, r)
	}
	l.live = slices.Clone(l.all)

	fixed := l.Fixed()
	// A target that is smaller than the opening cannot be met, but that is no reason to forget
	// everything.
	l.space = max(l.Target-fixed, min((l.Budget.Window-fixed)/10, leastSpace), 0)
	if careful {
		l.spareInUse(fixed)
	}
	l.room = min(l.space*digestShare/100, most)
	tail := l.space - l.room
	for _, s := range slices.Backward(l.outline.Steps) {
		if tail -= l.tokens(s); tail < 0 && l.recent >= keep {
			break
		}
		l.recent++
	}
	return l
}

// spareInUse marks what the agent is using, and makes room for it.
func (l *ladder) spareInUse(fixed int) {
	window := l.Budget.Window
	if !l.Force && policy.Required(l.Budget.Used, window) < winnow.Microcompact {
		l.spareGathered()
	}
	if l.elastic = l.Target == policy.DefaultTarget(fixed, window); !l.elastic {
		l.space -= l.holdInUse(l.space / 2)
		return
	}
	// The request must still come out well below the rung at which the next compaction would be due.
	free := policy.PercentOf(window, winnow.Snip.Percent()) - l.Target
	for _, s := range l.outline.Steps[len(l.older(1)):] {
		free -= l.tokens(s)
	}
	l.Target += l.holdInUse(min(policy.PercentOf(window-fixed, heldShare), free))
}

// teller returns the teller of the story of messages.
func (l *ladder) teller(messages []winnow.Message) *story.Teller {
	return &story.Teller{
		Messages: messages, Outline: history.OutlineOf(messages), Original: l.Original, Keep: l.Keep, Files: l.Files,
		Shorten: func(call winnow.Part, output string, n int) string {
			head, note, tail := l.Shorten(call, output, n)
			if note == "" || tail == "" {
				return strings.TrimSuffix(head, "\n")
			}
			return head + plaintext.Ellipsis + tail
		},
		Cite: l.RecallTool != "", CiteOutputs: l.cites(),
	}
}

// cites reports whether anyone could follow a reference, which costs about ten tokens. It serves the recall
// tool, or a later summary.
func (l *ladder) cites() bool { return l.RecallTool != "" || l.model(false) != nil }

// expected returns what the usage will be once the digest is written. Once steps have been folded it counts
// the least that a full digest takes, because its last few tokens are not worth a higher stage.
func (l *ladder) expected() int {
	if l.removed == 0 {
		return l.used()
	}
	room := l.room
	if len(l.live) < len(l.all) {
		room = l.leastRoom()
	}
	return l.used() - l.Meter.Text(l.outline.Digest) + min(l.Meter.Text(l.given.Outline.Digest)+l.removed, room)
}

func (l *ladder) leastRoom() int { return l.room * 3 / 4 }

// climb runs stages in order until enough is true. It returns a report of the stages that changed
// something, and a list of all that ran.
func (l *ladder) climb(ctx context.Context, stages []winnow.Stage, enough func(*ladder, winnow.Stage) bool) (report winnow.Report, ran []winnow.Stage) {
	for _, stage := range stages {
		before := l.edits
		if l.run(stage); l.edits > before {
			report.Stages, report.Phase = append(report.Stages, stage), int(stage)
		}
		if ran = append(ran, stage); ctx.Err() != nil || enough(l, stage) {
			break
		}
	}
	return report, ran
}

func (l *ladder) run(stage winnow.Stage) {
	// The digest is left out of the count, because Drop adds to it what is later written again.
	steps := func() int { return l.used() - l.Meter.Text(l.outline.Digest) }
	before := steps()
	switch stage {
	case winnow.BudgetReduce:
		l.trim()
	case winnow.Snip:
		l.snip()
	case winnow.Microcompact:
		l.fold(l.batch())
	case winnow.ContextCollapse:
		l.collapse()
	case winnow.AutoCompact:
		l.fold(len(l.live) - 1)
	}
	l.removed += max(before-steps(), 0)
}

// batch returns how many steps to fold. That is enough to meet the target when the digest is full,
// and never less than the minimum batch.
func (l *ladder) batch() int {
	total := 0
	for _, s := range l.outline.Steps {
		total += l.tokens(s)
	}
	excess := l.used() - l.Meter.Text(l.outline.Digest) + l.room - l.Target
	need := max(excess, total*cmp.Or(l.MinBatch, policy.DefaultBatch)/100, 1)
	n := 0
	for i, s := range l.older(l.keep) {
		if need <= 0 {
			break
		}
		if n++; !l.live[i].held {
			need -= l.tokens(s)
		}
	}
	return n
}

// fold removes the oldest n steps, but for those that are held.
func (l *ladder) fold(n int) {
	for i, gone := range l.drop(0, func(step int) bool { return step < n && !l.live[step].held }) {
		l.live[i].folded = gone
	}
	l.live = slices.DeleteFunc(l.live, func(r *record) bool { return r.folded })
}

// eachOutput visits the outputs of the steps before the last n, newest first.
func (l *ladder) eachOutput(n int, visit func(step int, at winnow.Output, e *exchange)) {
	for i, s := range slices.Backward(l.older(n)) {
		for j, at := range slices.Backward(s.Outputs) {
			visit(i, at, &l.live[i].outputs[j])
		}
	}
}

func (l *ladder) isRecent(step int) bool { return step >= len(l.live)-l.recent }
