package sessions

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Decoded is a request that has been read, with what is needed to find its conversation. It never changes.
type Decoded struct {
	Body *wire.Body

	// format and model are those that the request was decoded for.
	format  winnow.Provider
	model   string
	history *hashedHistory
	samples []sample
	// weight is about how many bytes it takes to keep the request.
	weight int
}

// Read decodes a body. What it has in common with the last request of its conversation is not
// decoded again. The table's requests must all have the same Classify in their options.
func (t *Table) Read(at Address, data []byte, opts *wire.Options) (r *Decoded, err error) {
	r = &Decoded{format: opts.Format, model: opts.Model, samples: samplesOf(at.Scope, data)}
	lastHistory := &hashedHistory{}
	if last := t.previous(at, r.samples); last != nil && last.format == r.format && last.model == r.model {
		r.Body, err = last.Body.Next(data)
		lastHistory = last.history
	} else {
		r.Body, err = wire.Decode(data, opts)
	}
	if err != nil {
		return nil, err
	}
	r.history = hashHistory(&r.Body.Prompt, lastHistory)
	r.weight = weightOf(data, r.history)
	return r, nil
}

// previous returns the request that a body is most likely to extend, or nil.
func (t *Table) previous(at Address, samples []sample) *Decoded {
	defer t.lock()()
	k := at.key()
	if n := t.joined[k].Value(); n != nil {
		k = n.key
	}
	if s := t.named[k]; s != nil && s.last != nil {
		return s.last
	}
	for _, sample := range samples {
		if s := t.samples[sample]; s != nil {
			return s.last
		}
	}
	return nil
}

// A body is held as it came, split up, and decoded, and a compaction may copy it once more. Each
// message, part and tool then has records in the body and in the conversation's caches.
const bodyCopies, messageBytes, partBytes, toolBytes = 4, 1344, 1024, 256

// valueBytes is about what it takes to keep one JSON value or key, however short that is.
const valueBytes = 48

// weightOf estimates the bytes that it takes to keep a body and the history that was decoded from it,
// together with a conversation's caches for them.
func weightOf(data []byte, h *hashedHistory) int {
	// Most bodies weigh as their text does. For one made of many tiny values, such as a list of numbers,
	// their count decides. The separators in some stretches of the body are close enough to that.
	const stretches, width = 32, 256
	values, stride := 0, max(len(data)/stretches, width)
	for at := int(maphash.Comparable(hashSeed, stride) % uint64(stride-width+1)); at < len(data); at += stride {
		for _, separator := range []byte(",:[") {
			values += bytes.Count(data[at:min(at+width, len(data))], []byte{separator}) * stride / width
		}
	}
	return max(bodyCopies*len(data), valueBytes*values) + messageBytes*len(h.prompt.Messages) + partBytes*h.parts + toolBytes*len(h.prompt.Tools)
}

// sample identifies a few bytes at one offset of a raw body.
type sample struct {
	scope Scope
	hash  uint64
}

var hashSeed = maphash.MakeSeed()

// samplesOf samples a body at offsets that double, and returns the furthest first. A request has
// most of its samples in common with the one before it. So they find that one to decode against,
// before anything else is known about the body.
func samplesOf(s Scope, data []byte) []sample {
	const width = 512
	var samples []sample
	for at := width; at+width <= len(data); at *= 2 {
		samples = append(samples, sample{s, maphash.Bytes(hashSeed, data[at:at+width]) + uint64(at)})
	}
	slices.Reverse(samples)
	return samples
}

// remember makes r the last request of a session. With nil, the session has none.
func (t *Table) remember(s *session, r *Decoded) {
	if s.last != nil {
		for _, sample := range s.last.samples {
			if t.samples[sample] == s {
				delete(t.samples, sample)
			}
		}
	}
	if s.last = r; r != nil {
		for _, sample := range r.samples {
			t.samples[sample] = s
		}
	}
}
