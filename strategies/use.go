package strategies

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
)

// These are the most that outputs in use may take, in percent of what the opening leaves of the window.
// Instructions get less, because the evidence for them is weaker. Any after the first may be only documents that
// the agent has looked at, so unless it asked for them by name they are held only while all come to furtherShare.
const heldShare, instructionShare, furtherShare = 45, 25, 12

// sinceRequest returns the first step after the user's nth request from the end, or 0.
func (l *ladder) sinceRequest(n int) int {
	for i, s := range slices.Backward(l.outline.Steps) {
		if history.EndsInRequest(l.Messages, s.Reply, s.End) {
			if n--; n == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// spareGathered keeps the stages from what was gathered for the live request. That includes the request
// before it, since a user often asks next about what has just been fetched.
func (l *ladder) spareGathered() {
	for _, r := range l.all[l.sinceRequest(2):] {
		r.gathered = true
	}
}

// holdInUse marks the outputs that the agent is still using, as far as room tokens allow, and returns the
// tokens that their steps will go on taking. Those are the sources that its calls keep quoting, and the
// instructions that it loaded for the live request.
func (l *ladder) holdInUse(room int) (held int) {
	// These are the tokens that another output of a held step keeps once it is cut.
	const stub = readBytes / 4
	hold := func(step int, e *exchange, room int) {
		r := l.all[step]
		cost := l.Meter.Part(e.output)
		if !r.held {
			cost += l.Meter.Messages(r.messages[:r.reply]...) + stub*(len(r.outputs)-1)
		}
		if !e.held && r.couldBeHeld() && held+cost <= room {
			e.held, r.held, held = true, true, held+cost
		}
	}
	candidates, quotes := l.candidates(), l.quotes()
	for _, c := range slices.Backward(candidates) {
		if quotes.drawOn(c) {
			hold(c.step, c.exchange, room)
		}
	}
	quoted := held
	for i, c := range l.instructions(candidates) {
		share := furtherShare
		if i == 0 || c.byName {
			share = instructionShare
		}
		hold(c.step, c.exchange, min(room, quoted+room*share/heldShare))
	}
	return held
}

// leastHeld is the size in bytes of the shortest output that is held. The digest keeps a shorter one whole.
const leastHeld = 400

// couldBeHeld reports whether a step has a long output that is whole, and no words of the user's. Those must stay
// in order with the ones that move into the digest.
func (r *record) couldBeHeld() bool {
	return slices.ContainsFunc(r.outputs, func(e exchange) bool { return len(e.output.Text) >= leastHeld && e.output.Ref == "" }) &&
		!slices.ContainsFunc(r.messages, func(m winnow.Message) bool { return history.FromUser(&m) })
}

// candidate is an output that is worth holding if it is in use.
type candidate struct {
	*exchange
	step int
	text string
	// byName says that it is a page which a tool with no other use gave for a name.
	byName bool
}

// candidates returns, oldest first, the outputs that are whole and too long for the digest to keep so. It
// leaves out those that a later copy or a change of their file has superseded, and those of the last steps.
func (l *ladder) candidates() (found []candidate) {
	later, changed := map[string]bool{}, map[string]bool{}
	l.eachOutput(0, func(step int, _ winnow.Output, e *exchange) {
		p, stale := e.output, false
		for _, a := range e.files {
			changed[path.Base(a.Path)] = changed[path.Base(a.Path)] || a.Op != winnow.FileRead && !p.Error
			stale = stale || changed[path.Base(a.Path)]
		}
		if len(p.Text) >= leastHeld && p.Ref == "" && !p.Error && !stale && !later[p.Text] && step < len(l.live)-l.keep {
			text, _ := tooluse.Output(p.Text)
			found = append(found, candidate{exchange: e, step: step, text: text})
		}
		later[p.Text] = true
	})
	slices.Reverse(found)
	return found
}

// quoting is a call with some pieces of its arguments.
type quoting struct {
	step   int
	pieces []string
}

type quotes []quoting

// quotes returns the last calls, each with those pieces of its arguments that no later call has.
func (l *ladder) quotes() (q quotes) {
	const calls, perCall, shortest, longest = 12, 6, 5, 40
	seen := map[string]bool{}
	l.eachOutput(0, func(step int, _ winnow.Output, e *exchange) {
		if len(q) == calls {
			return
		}
		call := quoting{step: step}
		fields := plaintext.JSONStrings(e.call.Text)
		slices.SortStableFunc(fields, func(a, b plaintext.JSONField) int { return len(b.Value) - len(a.Value) })
		for _, f := range fields {
			// A long value is sampled, because the agent may have put markup around what it copied.
			for at := 0; at < len(f.Value) && len(call.pieces) < perCall; at += max(len(f.Value)/4, longest) {
				piece, _, _ := strings.Cut(strings.TrimSpace(plaintext.Head(plaintext.Tail(f.Value, len(f.Value)-at), longest)), "\n")
				whole := piece == f.Value
				// A piece of a path or a command would be found in many outputs.
				worded := len(piece) > longest/2 && (strings.Count(piece, " ") > 2 || utf8.RuneCountInString(piece) < len(piece))
				if (whole && len(piece) >= shortest || worded) && !seen[piece] {
					call.pieces, seen[piece] = append(call.pieces, piece), true
				}
			}
		}
		q = append(q, call)
	})
	return q
}

// drawOn reports whether the calls keep quoting an output: several of them do, and at least one in four.
func (q quotes) drawOn(c candidate) bool {
	calls, hits := 0, 0
	for _, call := range q {
		if call.step <= c.step {
			break
		}
		if calls++; slices.ContainsFunc(call.pieces, func(piece string) bool {
			return strings.Contains(c.text, piece) && !strings.Contains(c.call.Text, piece)
		}) {
			hits++
		}
	}
	return hits >= min(max(calls, 2), 3) && 4*hits >= calls
}

// instructions returns the candidates that the agent loaded in order to do the live request, the surest first.
// Such an output is prose, and comes first or is unlike the work that follows it: a skill before a hundred
// lookups, or a guide before the source files. One that was asked for by name outlasts further requests, for as
// long as the agent goes on with the same work.
func (l *ladder) instructions(candidates []candidate) []candidate {
	const rare = 3
	from, alike, uses := l.sinceRequest(1), map[string]int{}, map[string]int{}
	l.eachOutput(0, func(_ int, _ winnow.Output, e *exchange) { uses[e.call.Name]++ })
	for _, c := range candidates {
		if c.step >= from {
			alike[c.sort()]++
		}
	}
	var named, others []candidate
	work, first := l.sinceSameWork(), true
	for _, c := range candidates {
		switch c.byName = uses[c.call.Name] <= rare && c.isPage(); {
		case c.byName && c.step >= work:
			named = append(named, c)
		case c.step >= from && (first || alike[c.sort()] <= rare) && c.isDocument():
			others = append(others, c)
		}
		first = first && c.step < from
	}
	return append(named, others...)
}

// sinceSameWork returns the first step of the latest run of requests for which the agent has used one tool most.
func (l *ladder) sinceSameWork() int {
	from, work, most, uses := len(l.all), "", "", map[string]int{}
	for i, r := range slices.Backward(l.all) {
		for _, e := range r.outputs {
			if uses[e.call.Name]++; uses[e.call.Name] > uses[most] {
				most = e.call.Name
			}
		}
		if i > 0 && !history.EndsInRequest(l.Messages, l.outline.Steps[i-1].Reply, l.outline.Steps[i-1].End) {
			continue
		}
		if work = cmp.Or(work, most); most != "" && most != work {
			break
		}
		from, most, uses = i, "", map[string]int{}
	}
	return from
}

// longestName is the most bytes of a call that only names what to load. A longer one is itself a text, and what
// answers it is a report, such as a subagent's.
const longestName = 400

// isPage reports whether the output is a text with a heading, or a skill, that came from no file and no command.
func (c candidate) isPage() bool {
	return len(c.files) == 0 && len(c.call.Text) <= longestName && tooluse.Command(c.call.Name, c.call.Text) == "" &&
		(c.isHeaded() && plaintext.IsProse(c.text) || tooluse.AnnouncesSkill(c.call.Name))
}

func (c candidate) isHeaded() bool {
	return strings.HasPrefix(c.text, "# ") || strings.HasPrefix(c.text, "---\n")
}

// isDocument reports whether the output is prose that was loaded as someone wrote it, and not a report or lines
// that a command picked out.
func (c candidate) isDocument() bool {
	picked := slices.ContainsFunc(c.files, func(a winnow.FileAccess) bool { return a.Partial }) ||
		len(c.files) == 0 && tooluse.Command(c.call.Name, c.call.Text) != ""
	return (len(c.call.Text) <= longestName || len(c.files) > 0) && (!picked || c.isHeaded()) && plaintext.IsProse(c.text)
}

// sort returns what calls of one sort have in common: the tool, and the folder and type of any file.
func (e *exchange) sort() string {
	if len(e.files) == 0 {
		return e.call.Name
	}
	return e.call.Name + " " + path.Dir(e.files[0].Path) + " " + path.Ext(e.files[0].Path)
}
