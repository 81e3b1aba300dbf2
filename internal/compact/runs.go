package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// thinRuns is for a run of user messages that is too long to fit, as in a group chat or a feed of
// events. It moves the older ones into the digest until the target is met. The first input and the
// newest message stay where they are.
func (j Job) thinRuns() []llm.Message {
	o := history.OutlineOf(j.Messages)
	// A harness may open with a few messages of context, which must all stay if they can. Many more
	// than that are people talking before the model has answered.
	const mostContext = 8
	from, target := o.First, min(j.Target, j.Window)
	if j.Fixed() > j.Window || o.Opening > mostContext && j.Fixed() > j.Window/2 {
		from, target = slices.IndexFunc(j.Messages, func(m llm.Message) bool { return history.IsInput(&m) })+1, j.Window/2
	}
	first, tokens := o.FirstInput(j.Messages), 0
	var older []int
	for i, later := len(j.Messages)-1, false; i >= from; i-- {
		m := &j.Messages[i]
		words := history.IsInput(m) && quotable(m) && !history.Has(m, llm.KindResult)
		if words && later && i != first && i != o.Host {
			older, tokens = append(older, i), tokens+j.Meter.Messages(*m)
		}
		later = m.Role != llm.RoleAssistant && (later || words)
	}
	if tokens <= j.userRoom() {
		return j.Messages
	}
	d, teller := digest.Parse(o.Digest), j.teller(o)
	gone, excess := map[int]bool{}, j.Used()+j.userRoom()-target
	for _, i := range slices.Backward(older) {
		if excess > 0 {
			d.Story = append(d.Story, teller.Quotes(i)...)
			gone[i], excess = true, excess-j.Meter.Messages(j.Messages[i])
		}
	}
	var kept []llm.Message
	for i, m := range j.Messages {
		if !gone[i] {
			kept = append(kept, m)
		}
	}
	d.Story, d.MovedOn, d.Recall = story.TrimUsers(d.Story, j.userRoom(), j.Meter.Text, j.cite), true, j.RecallTool
	return history.WithDigest(kept, d.String())
}
