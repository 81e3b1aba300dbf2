// Package rawjson reads and edits JSON without changing the bytes that it does not touch. One pass
// validates a value and indexes it. After that, a look-up scans no text, and an edit rewrites only
// the members that it changes.
//
// The package exists because encoding/json cannot do two things that each model call needs. It
// cannot write a request back byte for byte, and it cannot skip the messages that the last request
// already had. BenchmarkLargestBody in package wire measures the gain: compare its Decode and
// Next+Encode with its json.Unmarshal and json.Valid.
package rawjson

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

// MaxDepth is the deepest nesting of arrays and objects that is accepted.
const MaxDepth = 1000

// A Scanner reads a JSON text of less than 2 GiB. Its errors give the offset in bytes.
type Scanner struct {
	buf   []byte
	pos   int
	depth int
	// base is the offset at which the value that is being indexed starts.
	base int
	// nodes is the index of that value. Its memory is reused for the next value.
	nodes []node
}

// NewScanner returns a Scanner at the start of buf.
func NewScanner(buf []byte) *Scanner { return &Scanner{buf: buf} }

// Parse reads a text that holds exactly one value.
func Parse(text string) (Value, error) {
	s := NewScanner([]byte(text))
	v, err := s.Value()
	if err == nil {
		err = s.End()
	}
	if err != nil {
		return Value{}, err
	}
	return v, nil
}

// Offset returns the number of bytes consumed.
func (s *Scanner) Offset() int { return s.pos }

// Rest returns the bytes that have not been consumed.
func (s *Scanner) Rest() []byte { return s.buf[s.pos:] }

// Advance consumes n bytes unread. The caller must know them to be valid where they stand.
func (s *Scanner) Advance(n int) { s.pos += n }

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.buf); s.pos++ {
		if c := s.buf[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// End checks that only white space is left.
func (s *Scanner) End() error {
	if s.Peek(); s.pos < len(s.buf) {
		return s.expected("the end of the input")
	}
	return nil
}

// Value reads the next value. The result has its own copy of the bytes.
func (s *Scanner) Value() (Value, error) {
	s.Peek()
	s.base, s.nodes = s.pos, s.nodes[:0]
	if err := s.index(); err != nil {
		return Value{}, err
	}
	doc := &document{text: string(s.buf[s.base:s.pos]), nodes: s.nodes}
	if len(s.nodes) < 1<<12 {
		doc.nodes = slices.Clone(s.nodes)
	} else {
		s.nodes = nil // The index is too large to be worth copying, so the value takes it.
	}
	return Value{doc: doc}, nil
}

// Skip consumes the next value if that has the bytes raw, and reports whether it did. Those must be
// the bytes of a value that was read at the same depth. Skipping is much faster than reading it again.
func (s *Scanner) Skip(raw string) bool {
	// A number cannot be skipped, because its bytes do not show where it ends: 12 is a prefix of
	// 123.
	if raw == "" || raw[0] != '{' && raw[0] != '[' && raw[0] != '"' {
		return false
	}
	s.Peek()
	rest := s.buf[s.pos:]
	if len(rest) < len(raw) || string(rest[:len(raw)]) != raw {
		return false
	}
	s.pos += len(raw)
	return true
}

// Object reads an object. For each key it calls member, which must consume the value.
func (s *Scanner) Object(member func(key string) error) error {
	return s.sequence('{', '}', func() error {
		s.Peek()
		start := s.pos
		if err := s.quoted(); err != nil {
			return err
		}
		key := unescape(string(s.buf[start+1 : s.pos-1]))
		if err := s.consume(':'); err != nil {
			return err
		}
		return member(key)
	})
}

// Array reads an array. It calls element, which must consume a value, for each one.
func (s *Scanner) Array(element func() error) error { return s.sequence('[', ']', element) }

func (s *Scanner) sequence(opener, closer byte, each func() error) error {
	if err := s.consume(opener); err != nil {
		return err
	}
	if s.depth++; s.depth > MaxDepth {
		return fmt.Errorf("JSON is nested more than %d deep at byte %d", MaxDepth, s.pos-1)
	}
	for more := s.Peek() != closer; more; {
		if err := each(); err != nil {
			return err
		}
		if more = s.Peek() == ','; more {
			s.pos++
		}
	}
	if s.depth--; s.Peek() != closer {
		return s.expected(fmt.Sprintf("',' or %q", closer))
	}
	s.pos++
	return nil
}

// index validates the next value and appends its nodes.
func (s *Scanner) index() (err error) {
	c, at := s.Peek(), len(s.nodes)
	s.nodes = append(s.nodes, node{start: int32(s.pos - s.base)})
	switch c {
	case '"':
		err = s.quoted()
	case '{':
		err = s.sequence('{', '}', s.indexMember)
	case '[':
		err = s.sequence('[', ']', s.index)
	case 't':
		err = s.word("true")
	case 'f':
		err = s.word("false")
	case 'n':
		err = s.word("null")
	default:
		err = s.number()
	}
	s.nodes[at].end, s.nodes[at].next = int32(s.pos-s.base), int32(len(s.nodes))
	return err
}

func (s *Scanner) indexMember() error {
	if s.Peek() != '"' {
		return s.expected("a string")
	}
	if err := s.index(); err != nil {
		return err
	}
	if err := s.consume(':'); err != nil {
		return err
	}
	return s.index()
}

func (s *Scanner) consume(c byte) error {
	if s.Peek() != c {
		return s.expected(fmt.Sprintf("%q", c))
	}
	s.pos++
	return nil
}

func (s *Scanner) word(word string) error {
	for i := range len(word) {
		if !s.accept(word[i : i+1]) {
			return s.expected(word)
		}
	}
	return nil
}

// accept consumes the next byte if it is one of set.
func (s *Scanner) accept(set string) bool {
	for i := 0; s.pos < len(s.buf) && i < len(set); i++ {
		if s.buf[s.pos] == set[i] {
			s.pos++
			return true
		}
	}
	return false
}

func (s *Scanner) digits() bool {
	start := s.pos
	for s.pos < len(s.buf) && s.buf[s.pos]-'0' <= 9 {
		s.pos++
	}
	return s.pos > start
}

func (s *Scanner) number() error {
	s.accept("-")
	if !s.accept("0") && !s.digits() {
		return s.expected("a value")
	}
	if s.accept(".") && !s.digits() {
		return s.expected("a digit")
	}
	if s.accept("eE") {
		if s.accept("+-"); !s.digits() {
			return s.expected("a digit")
		}
	}
	return nil
}

func (s *Scanner) quoted() error {
	if !s.accept(`"`) {
		return s.expected("a string")
	}
	for {
		s.pos = plainEnd(s.buf, s.pos)
		switch {
		case s.pos+1 < len(s.buf) && s.buf[s.pos] == '\\' && escaped[s.buf[s.pos+1]] != 0:
			s.pos += 2
		case s.accept(`"`):
			return nil
		case !s.accept(`\`):
			return s.expected("the rest of a string")
		case !s.accept("u"):
			return s.expected("an escape")
		default:
			for range 4 {
				if !s.accept("0123456789abcdefABCDEF") {
					return s.expected("a hexadecimal digit")
				}
			}
		}
	}
}

// plainEnd returns the position of the first quote, backslash or control byte
// from i on. Strings are most of a request, so it tests eight bytes at a time.
func plainEnd(buf []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(buf); i += 8 {
		w := binary.LittleEndian.Uint64(buf[i:])
		// The subtraction sets the high bit of the first byte that is smaller than what is
		// subtracted.
		found := ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')
		if found &= highs &^ w; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(buf) && !special(buf[i]) {
		i++
	}
	return i
}

func special(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

func (s *Scanner) expected(what string) error {
	found := "the end of the input"
	if s.pos < len(s.buf) {
		found = fmt.Sprintf("%q", s.buf[s.pos:s.pos+1])
	}
	return fmt.Errorf("malformed JSON at byte %d: expected %s, found %s", s.pos, what, found)
}
