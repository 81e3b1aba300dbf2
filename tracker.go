package winnow

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// tracker follows a list of messages from call to call, so that only what is new
// is hashed, counted and checked. It is a cache: no decision depends on it.
type tracker struct {
	entries []entry
	// addresses has one for each entry. It is all that most calls read of the tracker.
	addresses []address
	// sound is how many leading messages are known to need no repair, and counted
	// how many have their total.
	sound, counted int
}

type entry struct {
	role   Role
	pinned bool
	// parts is a copy, as a harness may edit its messages in place.
	parts []Part
	// sum is the message's hash, and chain that of the list up to and including it.
	sum, chain hash
	// size.tokens is zero until the message is counted. total is the list's size up
	// to and including it.
	size, total size
}

// size is what a request is limited by.
type size struct{ tokens, bytes, images int }

func (s size) plus(o size) size {
	return size{s.tokens + o.tokens, s.bytes + o.bytes, s.images + o.images}
}

// update makes the tracker describe messages.
func (t *tracker) update(messages []Message) {
	known := min(len(t.entries), len(messages))
	clear(t.entries[known:])
	t.entries = slices.Grow(t.entries[:known], len(messages)-known)[:len(messages)]
	t.addresses = slices.Grow(t.addresses[:known], len(messages)-known)[:len(messages)]
	changed := known
	var scratch []byte
	for i := range messages {
		m := &messages[i]
		at := addressOf(m)
		if i < known && t.addresses[i] == at {
			continue
		}
		e := &t.entries[i]
		if i >= known || !e.holds(m) {
			changed = min(changed, i)
			*e = entry{sum: sumOf(m, &scratch)}
		}
		// Equal text at another address is taken too. That lets go of the old strings,
		// which may be slices of a whole request body.
		t.addresses[i] = at
		e.copy(m)
	}
	t.sound, t.counted = min(t.sound, changed), min(t.counted, changed)
	// What the system prompt says is no part of the chain. Harnesses put the date
	// or the branch in it, and compaction passes it on as it is anyway.
	prompt := 0
	for prompt < len(messages) && messages[prompt].Role == RoleSystem {
		prompt++
	}
	for i := changed; i < len(messages); i++ {
		sum := t.entries[i].sum
		if i < prompt {
			sum = hash{}
		}
		t.entries[i].chain = t.chain(i).then(sum)
	}
}

// chain returns the hash of the first n messages.
func (t *tracker) chain(n int) hash {
	if n == 0 {
		return hash{}
	}
	return t.entries[n-1].chain
}

// starts reports whether the list starts with the n messages whose chain is h.
func (t *tracker) starts(n int, h hash) bool { return n <= len(t.entries) && t.chain(n) == h }

// holds reports whether e describes m.
func (e *entry) holds(m *Message) bool {
	if e.role != m.Role || e.pinned != m.Pinned || len(e.parts) != len(m.Parts) {
		return false
	}
	for i := range m.Parts {
		a, b := &e.parts[i], &m.Parts[i]
		if a.Pinned != b.Pinned || a.Pending != b.Pending || !sameContent(a, b) {
			return false
		}
	}
	return true
}

func sameContent(a, b *Part) bool {
	return a.Text == b.Text && a.Kind == b.Kind && a.ID == b.ID && a.Name == b.Name &&
		a.Signature == b.Signature && slices.Equal(a.Media, b.Media)
}

func (e *entry) copy(m *Message) {
	e.role, e.pinned = m.Role, m.Pinned
	e.parts = append(e.parts[:0], m.Parts...)
	for i := range e.parts {
		e.parts[i].Data, e.parts[i].Media = nil, slices.Clone(e.parts[i].Media)
	}
}

// parallelBytes is how much uncounted text is worth spreading over cores.
const parallelBytes = 128 << 10

// measure returns the size of the messages, in tokens before any calibration.
func (t *tracker) measure(meter *Meter) size {
	var fresh []*entry
	freshBytes := 0
	for i := t.counted; i < len(t.entries); i++ {
		if e := &t.entries[i]; e.size.tokens == 0 {
			e.size = bulkOf(e.parts)
			fresh, freshBytes = append(fresh, e), freshBytes+e.size.bytes
		}
	}
	meter.memo.reserve(len(t.entries))
	workers := min(runtime.GOMAXPROCS(0), freshBytes/parallelBytes+1)
	count := func(worker int) {
		for i := worker; i < len(fresh); i += workers {
			fresh[i].size.tokens = meter.message(&Message{Role: fresh[i].role, Parts: fresh[i].parts})
		}
	}
	var group errgroup.Group
	for worker := 1; worker < workers; worker++ {
		group.Go(func() error { count(worker); return nil })
	}
	count(0)
	_ = group.Wait() // counting cannot fail
	var total size
	if t.counted > 0 {
		total = t.entries[t.counted-1].total
	}
	for ; t.counted < len(t.entries); t.counted++ {
		total = total.plus(t.entries[t.counted].size)
		t.entries[t.counted].total = total
	}
	return total
}

// bulkOf estimates the bytes that parts take in JSON, and counts their images.
func bulkOf(parts []Part) size {
	const framing = 64
	s := size{bytes: framing}
	for i := range parts {
		p := &parts[i]
		s.bytes += framing + len(p.Text) + len(p.Text)/10 + len(p.Signature) // a tenth for escapes
		for _, m := range p.Media {
			s.bytes += framing + len(m.Data) + len(m.URL)
			if m.MIME == "" || strings.HasPrefix(m.MIME, "image") {
				s.images++
			}
		}
	}
	return s
}

// mend repairs messages, which the tracker must describe. It looks only at the
// newest steps while the earlier ones are known to be sound.
func (t *tracker) mend(messages []Message, provider Provider) repair {
	from := max(t.sound-1, 0)
	for from > 0 && (messages[from].Role != RoleAssistant || messages[from-1].Role == RoleAssistant) {
		from--
	}
	r := mend(messages[from:], provider)
	if len(r.notes) > 0 && from > 0 {
		r = mend(messages, provider)
	}
	t.sound = 0
	if len(r.notes) == 0 {
		r.messages = messages
		if !r.linked {
			t.sound = len(messages)
		}
	}
	return r
}
