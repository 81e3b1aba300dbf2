package wire

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

const (
	cacheKey = "cache_control"
	// maxMarks is the most cache marks that Anthropic and Bedrock accept in a request. Anthropic's
	// automatic mark counts as one.
	maxMarks = 4
)

// marksOf returns the cache marks inside a block's content, followed by the block's own mark.
func marksOf(v rawjson.Value) (marks []rawjson.Value) {
	for inner := range v.Get(contentKey).Elements() {
		if mark := inner.Get(cacheKey); mark.Present() {
			marks = append(marks, mark)
		}
	}
	if mark := v.Get(cacheKey); mark.Present() {
		marks = append(marks, mark)
	}
	return marks
}

// headMarks returns the cache marks on the tools and the system prompt.
func (b *Body) headMarks() (marks []rawjson.Value) {
	for _, list := range []rawjson.Value{b.fields.get("tools"), b.fields.get("toolConfig").Get("tools"), b.fields.get("system")} {
		for v := range list.Elements() {
			if marks = append(marks, marksOf(v)...); v.Get(cachePointKey).Present() {
				marks = append(marks, v.Get(cachePointKey))
			}
		}
	}
	return marks
}

// lastMark returns the last of the marks as JSON, or "" if there are none.
func lastMark(marks []rawjson.Value) string {
	if len(marks) == 0 {
		return ""
	}
	return marks[len(marks)-1].Raw()
}

// withMark returns a block with the given mark as its only one. If mark is "", the block is left
// with none.
func withMark(raw, mark string) string {
	v, err := rawjson.Parse(raw)
	if err != nil {
		return raw // An edit has made the block too deep to read.
	}
	o := v.Edit()
	if content := v.Get(contentKey); content.IsArray() {
		var blocks []string
		for inner := range content.Elements() {
			if inner.Get(cacheKey).Present() {
				blocks = append(blocks, inner.Edit().Delete(cacheKey).String())
			} else {
				blocks = append(blocks, inner.Raw())
			}
		}
		o.Set(contentKey, rawjson.List(blocks...))
	}
	if mark == "" {
		return o.Delete(cacheKey).String()
	}
	return o.Set(cacheKey, mark).String()
}

// slot describes the cache marks of a part that is about to be written.
type slot struct {
	spot
	// from is the block that the part was decoded from. It is nil unless that is in this body.
	from     *block
	marks    []rawjson.Value
	markable bool
	changed  bool
}

// planMarks returns the parts that must be written with a different cache mark from the one that
// they came with. The value is the new mark as JSON, or "" for no mark.
func (b *Body) planMarks(messages []winnow.Message) map[spot]string {
	slots, last := b.slots(messages)
	var marked []*block
	for _, it := range b.items[:last+1] {
		for i := range it.blocks {
			if it.blocks[i].marks != nil {
				marked = append(marked, &it.blocks[i])
			}
		}
	}
	for _, from := range marked[max(len(marked)-maxMarks, 0):] {
		b.rehome(from, slots)
	}
	b.legalize(slots)
	plan := map[spot]string{}
	for _, s := range slots {
		if s.changed {
			plan[s.spot] = lastMark(s.marks)
		}
	}
	return plan
}

// slots returns a slot for each part of the messages. It also returns the index of the last of the
// body's messages that is still among them. The body's later messages were not removed, but are yet
// to be sent, so their marks must not be moved.
func (b *Body) slots(messages []winnow.Message) (slots []slot, last int) {
	slots, last = make([]slot, 0, 2*len(messages)), -1
	for i := range messages {
		if it := b.format.itemOf(&messages[i]); b.owns(it) {
			last = max(last, it.index)
		}
		for j := range messages[i].Parts {
			p := &messages[i].Parts[j]
			s := slot{spot: spot{i, j}, markable: markable(p)}
			if from := b.format.blockOf(p); from != nil {
				// Cutting a result may remove the inner block that had the mark, so the mark moves
				// to the result itself.
				if s.marks = from.marks; s.marks != nil && !from.matches(p) {
					s.marks, s.changed = s.marks[len(s.marks)-1:], true
				}
				if s.changed && !s.markable {
					s.marks = nil
				} else if b.owns(from.item) {
					s.from, last = from, max(last, from.item.index)
				}
			}
			slots = append(slots, s)
		}
	}
	return slots, last
}

func markable(p *winnow.Part) bool {
	switch p.Kind {
	case winnow.KindText:
		return !blank(p.Text)
	case winnow.KindMedia:
		return len(p.Media) > 0
	}
	return p.Kind == winnow.KindCall || p.Kind == winnow.KindResult
}

// rehome moves the mark of a block that has been removed to the last part before the gap. The mark
// then covers as much as possible of what it covered before. If the block is still there, rehome
// does nothing.
func (b *Body) rehome(lost *block, slots []slot) {
	gap := len(slots)
	for i, s := range slices.Backward(slots) {
		if s.from == lost {
			return
		}
		// Compaction moves system messages forward, so they do not show where the gap is.
		if s.from != nil && s.from.item.role != winnow.RoleSystem &&
			(s.from.item.index > lost.item.index || s.from.item == lost.item && s.from.index > lost.index) {
			gap = i
		}
	}
	for i := gap - 1; i >= 0; i-- {
		if s := &slots[i]; s.markable {
			// If the body has an automatic mark, that one already covers the last block.
			if len(s.marks) == 0 && (i < len(slots)-1 || !b.fields.get(cacheKey).Present()) {
				s.marks, s.changed = lost.marks[len(lost.marks)-1:], true
			}
			return
		}
	}
}

// legalize restores the provider's rules where a rearrangement has broken them. It drops any
// one-hour mark that follows a shorter one, and then the oldest marks that are over the limit.
func (b *Body) legalize(slots []slot) {
	isLong := func(mark rawjson.Value) bool { return mark.Get("ttl").Is("1h") }
	count, short := len(b.headMarks()), false
	if b.fields.get(cacheKey).Present() {
		count++
	}
	for i := range slots {
		s := &slots[i]
		if short && slices.ContainsFunc(s.marks, isLong) {
			s.marks, s.changed = nil, true
		}
		short = short || len(s.marks) > 0 && !isLong(s.marks[len(s.marks)-1])
		count += len(s.marks)
	}
	for i := 0; count > maxMarks && i < len(slots); i++ {
		if s := &slots[i]; len(s.marks) > 0 {
			count -= len(s.marks)
			s.marks, s.changed = nil, true
		}
	}
}
