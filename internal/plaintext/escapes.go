package plaintext

import (
	"encoding/json"
	"strings"
)

// This file finds the text that tools have wrapped in strings of JSON, and reads it without its escapes.

// escapesIn returns how many times, up to most, a text's escapes can be undone without harm to a backslash
// that stands for itself. The JSON must be most of the text, since source code has lists of strings too.
func escapesIn(text string, most int) int {
	if most == 0 || !strings.Contains(text, `\`) {
		return 0
	}
	values, size := []string{jsonIn(text)}, 0
	if values[0] == "" && strings.Contains(text, "\n") {
		values = strings.Split(text, "\n")
		for i, line := range values {
			if values[i] = jsonIn(line); values[i] == "" && strings.Contains(line, `\`) {
				return 0
			}
		}
	}
	inner := most
	for _, value := range values {
		if size += len(value); strings.Contains(value, `\\`) {
			for _, f := range JSONStrings(`{"":` + value + `}`) {
				if strings.Contains(f.Value, `\`) {
					inner = escapesIn(f.Value, min(inner, most-1))
				}
			}
		}
	}
	if size <= len(text)/2 {
		return 0
	}
	return 1 + inner%most // No string lowered it if it is still most.
}

// jsonIn returns the JSON that holds all the backslashes of a text, which may have a header and a footer.
func jsonIn(text string) string {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, `"`) && json.Valid([]byte(text)) {
		return text
	}
	// A header may have brackets of its own.
	for range 3 {
		from := strings.IndexAny(text, `{[\`)
		if from < 0 || text[from] == '\\' {
			break
		}
		// In ASCII, a closing bracket is two places after its opening one.
		to := strings.LastIndexByte(text, text[from]+2) + 1
		if to > from && !strings.Contains(text[to:], `\`) && json.Valid([]byte(text[from:to])) {
			return text[from:to]
		}
		text = text[from+1:]
	}
	return ""
}

// Readable returns a piece of the text as a person would read it, which is without the escapes of JSON.
func (t Passages) Readable(piece string) string {
	if t.Escaped == 0 || !strings.Contains(piece, `\`) {
		return piece
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(piece, `\`)
		if out.WriteString(before); !found {
			return Passages{Escaped: t.Escaped - 1}.Readable(out.String())
		}
		plain, size := unescape(after)
		out.WriteString(plain)
		piece = after[size:]
	}
}

// unescape reads what follows a backslash, and returns its meaning and its length.
func unescape(s string) (plain string, size int) {
	if s == "" {
		return "", 0
	}
	if at := strings.IndexByte(`"\/bfnrt`, s[0]); at >= 0 {
		return "\"\\/\b\f\n\r\t"[at : at+1], 1
	}
	// A run of \u escapes is read at once, because two of them may make one character.
	const one = len(`\u0000`)
	for size = one - 1; size+one <= len(s) && strings.HasPrefix(s[size:], `\u`); {
		size += one
	}
	if size > len(s) || json.Unmarshal([]byte(`"\`+s[:size]+`"`), &plain) != nil {
		return `\`, 0
	}
	return plain, size
}
