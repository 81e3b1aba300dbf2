package compact

import (
	"slices"
	"sort"
	"strings"

	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// leastBytes is the least that is worth keeping of a text.
const leastBytes = 200

// eachNewest visits unpinned parts. If outputs is set it visits the outputs of the newest step, each
// with its call. If user is set it visits the user's words that are still in their steps.
func (j Job) eachNewest(outputs, user bool, visit func(call llm.Part, p *llm.Part)) {
	o := history.OutlineOf(j.Messages)
	for i, s := range o.Steps {
		calls := map[*llm.Part]llm.Part{}
		for _, out := range s.Outputs {
			calls[&j.Messages[out.Message].Parts[out.Part]] = out.Call
		}
		for _, m := range j.Messages[s.Reply:s.End] {
			for k := range m.Parts {
				p := &m.Parts[k]
				output := p.Kind == llm.KindResult || m.ToolOutput || p.ToolOutput
				words := !output && (p.Kind == llm.KindText || p.Kind == llm.KindMedia)
				if !m.Pinned && !p.Pinned && p.Kind != llm.KindOpaque && (outputs && output && i == len(o.Steps)-1 || user && words) {
					visit(calls[p], p)
				}
			}
		}
	}
}

// cutNewest cuts the longest of the parts that a remedy names to one common length. It
// leaves half of the free room for the steps to come, because otherwise the very next
// step would need the last resort again.
func (j Job) cutNewest(r remedy) []llm.Message {
	least := j.cutTo(r, 0).Used()
	goal := least + max((j.Window-least)/2, j.Window/8)
	if r.bare {
		goal = least + j.Window/64
	}
	// The search moves in steps of grain bytes. It can stop at bytesPerToken, as no
	// tokenizer makes longer tokens of ordinary text.
	const grain, bytesPerToken = 64, 16
	n := sort.Search((goal-least)*bytesPerToken/grain, func(n int) bool { return j.cutTo(r, (n+1)*grain).Used() > goal })
	return j.cutTo(r, n*grain).Messages
}

// cutTo returns the job with each of the parts that a remedy names cut to about n bytes.
func (j Job) cutTo(r remedy, n int) Job {
	j = j.With(history.Clone(j.Messages))
	j.eachNewest(r.cutOutputs, r.cutUser, func(call llm.Part, p *llm.Part) {
		if len(p.Text) > n || j.Meter.Part(*p) > n && len(p.Media) > 0 {
			*p = j.stub(call, *p, n)
		}
	})
	if d := digest.Parse(history.OpeningOf(j.Messages).Digest); r.cutUser && len(d.Story) > 0 {
		for i := range d.Story {
			if q := &d.Story[i]; q.Latest && !q.Pinned {
				story.ShortenQuote(q, max(n, leastBytes), j.cite)
			}
		}
		j.Messages = history.WithDigest(j.Messages, d.String())
	}
	return j
}

// foldNewest removes the newest step, and describes it in the digest.
func (j Job) foldNewest(bare bool) []llm.Message {
	o := history.OutlineOf(j.Messages)
	if len(o.Steps) == 0 {
		return j.Messages
	}
	last := len(o.Steps) - 1
	s := o.Steps[last]
	// A step that holds a pin or the user's images is only stripped, because those have
	// no place in the digest.
	messages := slices.Concat(j.Messages[:s.Start], j.stripStep(j.Messages[s.Start:]))
	newest := o.NewestUser(j.Messages)
	dropped := make([]bool, len(o.Steps))
	dropped[last] = newest < s.Start || quotable(&j.Messages[newest]) || bare
	if j.hold(o, dropped, false); dropped[last] {
		messages = j.remove(o, dropped, j.userRoom())
	} else if history.SharedPrefix(messages, j.Messages) == len(j.Messages) {
		return j.Messages
	}
	room := j.Window / 2 // This is in bytes, so it is about an eighth of the window.
	if bare {
		room = leastBytes
	}
	d := digest.Parse(history.OpeningOf(messages).Digest)
	d.Latest = plaintext.Around(j.describe(s, room), 2*room+leastBytes)
	return history.WithDigest(messages, d.String())
}

// describe puts a step in words, with room bytes for all of its outputs together.
func (j Job) describe(s history.Step, room int) string {
	var lines []string
	add := func(what string, p llm.Part, n int) {
		if cut := plaintext.Reduce(plaintext.Redact(p.Text), n); cut.Note != "" {
			p = j.Cut(p, cut.Head, cut.Note, cut.Tail)
		}
		lines = append(lines, what+": "+plaintext.Redact(p.Text))
	}
	for _, m := range j.Messages[s.Start:s.Reply] {
		for _, p := range m.Parts {
			switch p.Kind {
			case llm.KindCall:
				add("You called "+p.Name, p, leastBytes)
			case llm.KindText:
				add("You said", p, leastBytes)
			}
		}
	}
	for _, out := range s.Outputs {
		add("Output", j.Messages[out.Message].Parts[out.Part], room/len(s.Outputs))
	}
	return strings.Join(lines, "\n")
}
