package wire

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/rawjson"
)

// layout is a body that has been taken apart, before its format is known. Each value has its own
// copy of its bytes, so a value that is carried over to a later body does not keep this one in
// memory.
type layout struct {
	// fields are all the members of the body except the list, and list is the key of that.
	fields  fields
	list    string
	entries []entry
	// items has one for each entry. An item that is not carried over has only its index and its value, until it is read.
	items []*item
	// sums are those of the body from its first entry on. By them, the first same entries were carried over at once.
	sums []uint64
	same int
	// bare says that a single value stands in place of the list.
	bare bool
	// from and to are the offsets that enclose the entries. In an empty list, both are where an
	// entry would go.
	from, to int
}

type field struct {
	key   string
	value rawjson.Value
}

func (f field) equal(g field) bool { return f.key == g.key && f.value.Raw() == g.value.Raw() }

type fields []field

// get returns the field with the first of the keys that is present.
func (fs fields) get(keys ...string) rawjson.Value {
	for _, key := range keys {
		for _, f := range slices.Backward(fs) {
			if f.key == key && f.value.Present() {
				return f.value
			}
		}
	}
	return rawjson.Value{}
}

// entry is one value of the list. It has what each body must know of all its messages, in little
// memory and with no pointer, since visiting their items would cost more than all else.
type entry struct {
	// start and end are offsets from the start of the first entry.
	start, end int32
	shape      shape
	// traits are those of its item, once that has been read.
	traits traits
}

// split validates a body and takes it apart. The body's list must have one of the given keys. A
// value that is unchanged from the same position in prev is reused. The members of an object under
// one of the wrappers count as the body's own.
func split(body []byte, lists, wrappers []string, prev *layout) (layout, error) {
	var l layout
	s := rawjson.NewScanner(body)
	var member func(key string) error
	member = func(key string) (err error) {
		if slices.Contains(lists, key) {
			return l.readList(s, key, prev)
		}
		if slices.Contains(wrappers, key) && s.Peek() == '{' {
			wrappers = nil
			return s.Object(member)
		}
		f := field{key: key}
		if at := len(l.fields); at < len(prev.fields) && s.Skip(prev.fields[at].value.Raw()) {
			f.value = prev.fields[at].value
		} else {
			f.value, err = s.Value()
		}
		l.fields = append(l.fields, f)
		return err
	}
	err := s.Object(member)
	if err == nil {
		err = s.End()
	}
	if err == nil && l.list == "" {
		err = fmt.Errorf("unknown format: the body has no field among %q", lists)
	}
	return l, err
}

func (l *layout) readList(s *rawjson.Scanner, key string, prev *layout) (err error) {
	l.bare = s.Peek() != '['
	if l.list != "" {
		return fmt.Errorf("%q at byte %d is a second list of messages, after %q", key, s.Offset(), l.list)
	}
	l.list, l.from, l.to = key, s.Offset()+1, s.Offset()+1
	if prev.bare || l.bare {
		prev = &layout{} // A bare entry is checked at another depth, so nothing can be reused.
	}
	l.entries, l.items = make([]entry, 0, len(prev.entries)+8), make([]*item, 0, len(prev.items)+8)
	if l.bare {
		return l.readEntry(s, prev)
	}
	return s.Array(func() error { return l.readEntry(s, prev) })
}

// readEntry reads the next entry. In place of the first, it takes all those that agree with prev.
func (l *layout) readEntry(s *rawjson.Scanner, prev *layout) error {
	s.Peek()
	i, start := len(l.entries), s.Offset()
	if i == 0 {
		l.from, l.sums = start, sumsOf(s.Rest())
		if l.same = prev.agreeing(l.sums); l.same > 0 {
			l.entries, l.items = append(l.entries, prev.entries[:l.same]...), append(l.items, prev.items[:l.same]...)
			s.Advance(int(l.entries[l.same-1].end))
			l.to = s.Offset()
			return nil
		}
	}
	if i == history.MaxMessages {
		return fmt.Errorf("message %d at byte %d is over the limit of %d messages", i, start, history.MaxMessages)
	}
	var e entry
	if i < len(prev.items) && s.Skip(prev.items[i].value.Raw()) {
		e, l.items = prev.entries[i], append(l.items, prev.items[i])
	} else {
		v, err := s.Value()
		if err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		e.shape, l.items = shapeOf(v), append(l.items, &item{index: i, value: v})
	}
	l.to = s.Offset()
	e.start, e.end = int32(start-l.from), int32(l.to-l.from)
	l.entries = append(l.entries, e)
	return nil
}
