package rawjson

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escaped maps the letter of a short escape to the byte that it stands for. letters is the reverse.
var (
	escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	letters = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// unescape decodes the text between the quotes of a valid JSON string. If there are no escapes, the
// result shares that text's memory.
func unescape(inner string) string {
	rest := validUTF8(inner)
	i := strings.IndexByte(rest, '\\')
	if i < 0 {
		return rest
	}
	var b strings.Builder
	b.Grow(len(rest))
	for ; i >= 0; i = strings.IndexByte(rest, '\\') {
		b.WriteString(rest[:i])
		if letter := rest[i+1]; letter != 'u' {
			b.WriteByte(escaped[letter])
			rest = rest[i+2:]
			continue
		}
		r := codeUnit(rest[i:])
		if rest = rest[i+6:]; utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(r, codeUnit(rest)); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		b.WriteRune(r)
	}
	b.WriteString(rest)
	return b.String()
}

func codeUnit(escape string) rune {
	n, _ := strconv.ParseUint(escape[2:6], 16, 16) // The scanner has checked the digits.
	return rune(n)
}

// Quote returns text as a JSON string with only the escapes that JSON requires.
func Quote(text string) string {
	return string(appendQuoted(make([]byte, 0, len(text)+len(text)/16+2), text))
}

func appendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	text, out = validUTF8(text), append(out, '"')
	done := 0
	for i := range len(text) {
		c := text[i]
		if !special(c) {
			continue
		}
		out, done = append(out, text[done:i]...), i+1
		if letters[c] != 0 {
			out = append(out, '\\', letters[c])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, text[done:]...), '"')
}

// A Filter says whether to keep a member of the object parent.
type Filter func(parent Value, key string, value Value) bool

// Canonical returns the value with its keys sorted, no white space and as few escapes as possible.
// If keep is not nil, the members for which it returns false are left out, at any depth.
func (v Value) Canonical(keep Filter) string {
	if v.doc == nil {
		return ""
	}
	return string(v.appendCanonical(make([]byte, 0, len(v.Raw())), keep))
}

func (v Value) appendCanonical(out []byte, keep Filter) []byte {
	switch raw := v.Raw(); {
	case v.IsObject():
		return v.appendSorted(out, keep)
	case v.IsArray():
		out = append(out, '[')
		start := len(out)
		for element := range v.Elements() {
			if len(out) > start {
				out = append(out, ',')
			}
			out = element.appendCanonical(out, keep)
		}
		return append(out, ']')
	case strings.Contains(raw, `\u`) || strings.Contains(raw, `\/`):
		// Only these two kinds of escape can be unnecessary.
		return appendQuoted(out, v.Text())
	default:
		return append(out, validUTF8(raw)...)
	}
}

func (v Value) appendSorted(out []byte, keep Filter) []byte {
	type member struct {
		key   string
		value Value
	}
	members := make([]member, 0, 8)
	for key, value := range v.Members() {
		members = append(members, member{key, value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	out = append(out, '{')
	start := len(out)
	for i, m := range members {
		if overridden := i+1 < len(members) && members[i+1].key == m.key; overridden || keep != nil && !keep(v, m.key, m.value) {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = m.value.appendCanonical(append(appendQuoted(out, m.key), ':'), keep)
	}
	return append(out, '}')
}
