package rawjson

import (
	"iter"
	"math"
	"strconv"
	"strings"
)

// document is a valid JSON value together with its index. The index has a node for each value and
// each key, in the order of the text.
type document struct {
	text  string
	nodes []node
}

type node struct {
	// start and end are offsets in the text.
	start, end int32
	// next is the index of the first node that is not inside this one.
	next int32
}

// Value is a valid JSON value that never changes. The zero Value stands for one that is absent. A
// method that does not apply to the value's type returns a zero result.
type Value struct {
	doc *document
	at  int32
}

func (v Value) node() node { return v.doc.nodes[v.at] }

func (v Value) first() byte {
	if v.doc == nil {
		return 0
	}
	return v.doc.text[v.node().start]
}

// Raw returns the value as it was written.
func (v Value) Raw() string {
	if v.doc == nil {
		return ""
	}
	n := v.node()
	return v.doc.text[n.start:n.end]
}

// Present reports whether there is a value other than null.
func (v Value) Present() bool { return v.doc != nil && v.first() != 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.first() == 't' }

// Text returns the content of a string. Anything that is not valid Unicode becomes U+FFFD.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	raw := v.Raw()
	return unescape(raw[1 : len(raw)-1])
}

// Count returns the whole part of a number. The result is kept between 0 and [math.MaxInt32], so
// that counts can safely be added. The number may be in quotes, as Gemini allows.
func (v Value) Count() int {
	text := strings.Trim(v.Raw(), `"`)
	if text == "" || text[0]-'0' > 9 {
		return 0
	}
	f, _ := strconv.ParseFloat(text, 64) // A number that is out of range gives +Inf.
	return int(min(f, math.MaxInt32))
}

// Get tries the keys in order, and returns the first member that is present. If an object repeats a
// key, the last member counts, as it does for most parsers.
func (v Value) Get(keys ...string) (found Value) {
	if !v.IsObject() {
		return Value{}
	}
	text, nodes := v.doc.text, v.doc.nodes
	for _, key := range keys {
		for at := v.at + 1; at < nodes[v.at].next; at = nodes[at+1].next {
			if spells(text[nodes[at].start+1:nodes[at].end-1], key) {
				found = Value{v.doc, at + 1}
			}
		}
		if found.Present() {
			break
		}
	}
	return found
}

// Is reports whether the value is the given string.
func (v Value) Is(text string) bool {
	raw := v.Raw()
	return raw != "" && raw[0] == '"' && spells(raw[1:len(raw)-1], text)
}

// spells reports whether inner, the text between a string's quotes, decodes to text. It does the
// decoding only if the two are equal up to the first escape.
func spells(inner, text string) bool {
	if len(inner) < len(text) {
		return false
	}
	for i := range len(inner) {
		if inner[i] == '\\' {
			return unescape(inner) == text
		}
		if i == len(text) || inner[i] != text[i] {
			return false
		}
	}
	return true
}

// Members yields an object's keys and values, in order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for at := v.at + 1; at < v.node().next; at = v.doc.nodes[at+1].next {
			if !yield(Value{v.doc, at}.Text(), Value{v.doc, at + 1}) {
				return
			}
		}
	}
}

// Elements yields the values of an array. An object is treated as a list that holds only that
// object, as it is in the JSON form of protocol buffers.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsObject() {
			yield(v)
		} else if v.IsArray() {
			for at := v.at + 1; at < v.node().next; at = v.doc.nodes[at].next {
				if !yield(Value{v.doc, at}) {
					return
				}
			}
		}
	}
}

// Len returns the number of values that Elements yields.
func (v Value) Len() (n int) {
	for range v.Elements() {
		n++
	}
	return n
}
