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

// entry is one value of the list.
type entry struct {
	value rawjson.Value
	// raw is the value's bytes. Having them at hand saves the next body two cache misses for each entry.
	raw   string
	start int
	shape shape
}

func (e entry) end() int { return e.start + len(e.raw) }

// split validates a body and takes it apart. The body's list must have one of the given keys. A
// value that is unchanged from the same position in prev is reused. The members of an object under
// one of the wrappers count as the body's own.
func split(body []byte, lists, wrappers []string, prev *layout) (layout, error) {
	l := layout{entries: make([]entry, 0, len(prev.entries)+8)}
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
	if prev.bare {
		prev = &layout{} // Its entry was checked at another depth, so it cannot be reused.
	}
	if l.bare {
		err = l.readEntry(s, nil)
	} else {
		err = s.Array(func() error { return l.readEntry(s, prev.entries) })
	}
	if n := len(l.entries); n > 0 {
		l.from, l.to = l.entries[0].start, l.entries[n-1].end()
	}
	return err
}

func (l *layout) readEntry(s *rawjson.Scanner, prev []entry) error {
	s.Peek()
	i, start := len(l.entries), s.Offset()
	if i == history.MaxMessages {
		return fmt.Errorf("message %d at byte %d is over the limit of %d messages", i, start, history.MaxMessages)
	}
	if i < len(prev) && s.Skip(prev[i].raw) {
		l.entries = append(l.entries, entry{prev[i].value, prev[i].raw, start, prev[i].shape})
		return nil
	}
	v, err := s.Value()
	if err != nil {
		return fmt.Errorf("message %d: %w", i, err)
	}
	l.entries = append(l.entries, entry{v, v.Raw(), start, shapeOf(v)})
	return nil
}
