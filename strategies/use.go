package strategies

import (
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
// Instructions get less, because the evidence for them is weaker. It is weakest for those after the first, which
// may be only documents that the agent has looked at, so they are held only while all come to furtherShare.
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
		// The user's words must stay in order with those that move into the digest.
		spoken := slices.ContainsFunc(r.messages, func(m winnow.Message) bool { return history.FromUser(&m) })
		if !e.held && !spoken && held+cost <= room {
			e.held, r.held, held = true, true, held+cost
		}
	}
	candidates, quotes := l.candidates(), l.quotes()
	for _, c := range slices.Backward(candidates) {
		if quotes.drawOn(c) {
			hold(c.step, c.exchange, room)
		}
	}
	quoted, share := held, instructionShare
	for _, c := range l.instructions(candidates) {
		hold(c.step, c.exchange, min(room, quoted+room*share/heldShare))
		share = furtherShare
	}
	return held
}

// candidate is an output that is worth holding if it is in use.
type candidate struct {
	*exchange
	step int
	text string
}

// candidates returns, oldest first, the outputs that are whole and too long for the digest to keep so. It
// leaves out those that a later copy or a change of their file has superseded, and those of the last steps.
func (l *ladder) candidates() (found []candidate) {
	const least = 400 // bytes
	later, changed := map[string]bool{}, map[string]bool{}
	l.eachOutput(0, func(step int, _ winnow.Output, e *exchange) {
		p, stale := e.output, false
		for _, a := range e.files {
			changed[path.Base(a.Path)] = changed[path.Base(a.Path)] || a.Op != winnow.FileRead && !p.Error
			stale = stale || changed[path.Base(a.Path)]
		}
		if len(p.Text) >= least && p.Ref == "" && !p.Error && !stale && !later[p.Text] && step < len(l.live)-l.keep {
			text, _ := tooluse.Output(p.Text)
			found = append(found, candidate{e, step, text})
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

// instructions returns the candidates that the agent loaded in order to do the live request, oldest first.
// Such an output is prose, and comes first or is unlike the work that follows it: a skill before a hundred
// lookups, or a guide before the source files.
func (l *ladder) instructions(candidates []candidate) (found []candidate) {
	const rare = 3
	from, alike := l.sinceRequest(1), map[string]int{}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.step < from })
	for _, c := range candidates {
		alike[c.sort()]++
	}
	for i, c := range candidates {
		if (i == 0 || alike[c.sort()] <= rare) && c.isDocument() {
			found = append(found, c)
		}
	}
	return found
}

// isDocument reports whether the output is prose that was loaded as someone wrote it. Lines that a command
// picked out are not, and nor is the answer to a call that is itself a text, such as a subagent's report.
func (c candidate) isDocument() bool {
	const longestName = 400 // bytes
	if len(c.call.Text) > longestName && len(c.files) == 0 {
		return false
	}
	picked := slices.ContainsFunc(c.files, func(a winnow.FileAccess) bool { return a.Partial }) ||
		len(c.files) == 0 && tooluse.Command(c.call.Name, c.call.Text) != ""
	headed := strings.HasPrefix(c.text, "# ") || strings.HasPrefix(c.text, "---\n")
	return (!picked || headed) && plaintext.IsProse(c.text)
}

// sort returns what calls of one sort have in common: the tool, and the folder and type of any file.
func (e *exchange) sort() string {
	if len(e.files) == 0 {
		return e.call.Name
	}
	return e.call.Name + " " + path.Dir(e.files[0].Path) + " " + path.Ext(e.files[0].Path)
}
