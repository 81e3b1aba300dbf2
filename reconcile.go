package winnow

import (
	"fmt"
	"slices"
)

// view is the request as it stands: the caller's history with the compactions so
// far applied, repaired and measured.
type view struct {
	// at is the checkpoint in force. base is the one whose view the caller's
	// history starts with; for a full history it is empty.
	at, base *checkpoint
	// unmended is at's view followed by the later messages.
	unmended []Message
	messages []Message
	repairs  []string
	// size is the whole request's, with tokens before calibration.
	size    size
	tracker *tracker
}

// trackers are a conversation's caches. Most calls use only the first.
type trackers struct {
	input, applied, mended tracker
}

// reconcile finds the newest checkpoint that the input agrees with, and applies
// it. The input tracker must be up to date.
func (t *trackers) reconcile(input []Message, checkpoints []*checkpoint) view {
	full := &checkpoint{}
	for i, c := range slices.Backward(checkpoints) {
		// One of the history and its view may start with the other. The longer is meant.
		isView := t.isView(input, c)
		if t.input.starts(c.Len, c.Hash) && (!isView || c.Len >= len(c.View)) {
			if messages, ok := c.apply(newSource(input, full)); ok {
				return view{at: c, base: full, unmended: messages}
			}
		}
		if isView {
			return view{at: c, base: c, unmended: input}
		}
		// The caller may not have seen c: it retries, or c was made in the background.
		for _, base := range slices.Backward(checkpoints[:i]) {
			if !t.isView(input, base) || c.Len < base.Len || c.Len-base.Len > len(input)-len(base.View) || t.fullHash(base, c.Len) != c.Hash {
				continue
			}
			if messages, ok := c.apply(newSource(input, base)); ok {
				return view{at: c, base: base, unmended: messages}
			}
		}
	}
	return view{at: full, base: full, unmended: input}
}

func (t *trackers) isView(input []Message, c *checkpoint) bool {
	if !t.input.starts(len(c.View), c.ViewHash) {
		return false
	}
	// The hash says nothing of the system prompt's parts.
	for i := 0; i < len(c.View) && input[i].Role == RoleSystem; i++ {
		if n := len(c.View[i].Parts); n > 0 && n != len(input[i].Parts) {
			return false
		}
	}
	return true
}

// fullHash returns the chain of the first n messages of the full history, given
// an input that starts with base's view.
func (t *trackers) fullHash(base *checkpoint, n int) hash {
	if base.Len == 0 {
		return t.input.chain(n)
	}
	h := base.Hash
	for _, e := range t.input.entries[len(base.View):][:n-base.Len] {
		h = h.then(e.sum)
	}
	return h
}

// look returns the view of a prompt.
func (t *trackers) look(p *Prompt, checkpoints []*checkpoint, meter *Meter) view {
	v := t.reconcile(p.Messages, checkpoints)
	v.messages, v.tracker = v.unmended, &t.input
	if v.at != v.base {
		v.tracker = &t.applied
		t.applied.update(v.unmended)
	}
	if !p.Remote {
		if r := v.tracker.mend(v.unmended, p.provider()); len(r.notes) > 0 {
			v.messages, v.tracker = r.messages, &t.mended
			t.mended.update(v.messages)
			for _, note := range r.notes {
				at := max(note.message+len(p.Messages)-len(v.unmended), 0)
				v.repairs = append(v.repairs, fmt.Sprintf("message %d: %s", at, note.what))
			}
		}
	}
	v.size = v.tracker.measure(meter).plus(size{tokens: meter.overhead, bytes: p.headBytes()})
	return v
}

func (p *Prompt) headBytes() int {
	n := len(p.System) + len(p.Extra)
	for _, t := range p.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return n
}

// draft returns a copy of the view for a pass to work on, repaired as the view is.
func (t *trackers) draft(v view, p *Prompt) draft {
	d := v.at.draftOf(v.unmended)
	tail, later := 0, v.unmended[max(len(v.at.View), openingOf(v.unmended).first):]
	for tail < len(later) && later[len(later)-1-tail].Role != RoleAssistant {
		tail++
	}
	d.hashes = []hash{t.fullHash(v.base, d.covers-tail)}
	for _, e := range t.input.entries[len(t.input.entries)-tail:] {
		d.hashes = append(d.hashes, d.hashes[len(d.hashes)-1].then(e.sum))
	}
	slices.Reverse(d.hashes)
	if len(v.repairs) > 0 {
		d.messages = mend(d.messages, p.provider()).messages
	}
	d.messages = moveDigest(d.messages)
	return d
}

// moveDigest puts our digest back in the opening's last user message, if the user
// has added one to the opening since it was written.
func moveDigest(messages []Message) []Message {
	for i, m := range messages[:max(openingOf(messages).host, 0)] {
		if last := len(m.Parts) - 1; endsInDigest(m) && m.Parts[last].from == (place{}) {
			if messages[i].Parts = m.Parts[:last]; last == 0 {
				messages = slices.Delete(messages, i, i+1)
			}
			return WithDigest(messages, m.Parts[last].Text)
		}
	}
	return messages
}
