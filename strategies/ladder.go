package strategies

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/digest"
	"github.com/winnow/winnow/internal/policy"
)

const (
	// digestShare is the digest's part, in percent, of what the target leaves for
	// history. The rest is for the recent steps. A token of digest holds more than a
	// token of steps, which repeat themselves and carry JSON and line numbers.
	digestShare = 83
	// mostDigest bounds the digest in tokens. A large window has room for steps as
	// they happened, which read better than more excerpts.
	mostDigest = 32_000
	// leastSpace is the tokens that history gets however low the target, in a window
	// with ten times that to spare.
	leastSpace = 2000
	// userShare is the most of the digest, in percent, that the user's messages take.
	userShare = 70
)

// ladder is one climb of the stages. They only remove, and note what they
// removed; the digest is written once, at the end, from the originals.
type ladder struct {
	*workspace
	// all has a record for each step that the history came with, and live those
	// of the steps that it still has.
	all, live []*record
	// recent is how many of the last steps the light stages leave whole, and keep
	// how many Microcompact must.
	recent, keep int
	// room is the digest's budget, and removed what has gone so far, in tokens.
	room, removed int
}

// record is a step as it was before the climb.
type record struct {
	// number counts from the start of the conversation.
	number   int
	messages []winnow.Message
	reply    int // how many of the messages are the model's
	outputs  []exchange
	folded   bool
}

// exchange is a call with its output.
type exchange struct {
	call, output winnow.Part
	files        []winnow.FileAccess
	// cut says that the output was cut down in this climb.
	cut bool
}

func newLadder(req winnow.Request, keep int) *ladder {
	l := &ladder{workspace: newWorkspace(req), keep: keep}
	// Percentages of these must not overflow, even for a window that means "no limit".
	l.Budget.Window, l.Target = min(l.Budget.Window, math.MaxInt/100), min(l.Target, math.MaxInt/100)
	given := slices.Clone(l.Messages)
	before := digest.Parse(l.outline.Digest).Steps
	for i, s := range l.outline.Steps {
		r := &record{number: before + i + 1, messages: given[s.Start:s.End], reply: s.Reply - s.Start}
		for _, at := range s.Outputs {
			r.outputs = append(r.outputs, exchange{call: at.Call, output: l.output(at), files: l.Files(at.Call)})
		}
		l.all = append(l.all, r)
	}
	l.live = slices.Clone(l.all)

	fixed := l.Fixed()
	// A target below the opening cannot be met, and is no reason to forget everything.
	space := max(l.Target-fixed, min((l.Budget.Window-fixed)/10, leastSpace), 0)
	l.room = min(space*digestShare/100, mostDigest)
	tail := space - l.room
	for _, s := range slices.Backward(l.outline.Steps) {
		if tail -= l.tokens(s); tail < 0 && l.recent >= keep {
			break
		}
		l.recent++
	}
	return l
}

// expected returns the usage once the digest is written.
func (l *ladder) expected() int {
	now := l.Meter.Text(l.outline.Digest)
	if l.removed == 0 {
		return l.used()
	}
	return l.used() - now + min(now+l.removed, l.room)
}

func (l *ladder) run(stage winnow.Stage) {
	before := l.used()
	switch stage {
	case winnow.BudgetReduce:
		l.reduce()
	case winnow.Snip:
		l.snip()
	case winnow.Microcompact:
		l.fold(l.batch())
	case winnow.ContextCollapse:
		l.collapse()
	case winnow.AutoCompact:
		l.fold(len(l.live) - 1)
	}
	l.removed += max(before-l.used(), 0)
}

// batch returns how many steps to fold: enough to meet the target with a full
// digest, and no less than the minimum batch.
func (l *ladder) batch() int {
	total := 0
	for _, s := range l.outline.Steps {
		total += l.tokens(s)
	}
	excess := l.used() - l.Meter.Text(l.outline.Digest) + l.room - l.Target
	need := max(excess, total*cmp.Or(l.MinBatch, policy.DefaultBatch)/100, 1)
	n := 0
	for _, s := range l.older(l.keep) {
		if need <= 0 {
			break
		}
		n, need = n+1, need-l.tokens(s)
	}
	return n
}

// fold removes the oldest n steps.
func (l *ladder) fold(n int) {
	for i, gone := range l.drop(l.room*userShare/100, func(step int) bool { return step < n }) {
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
