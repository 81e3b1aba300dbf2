package plaintext

import (
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

// This file cuts a text into the pieces that a search ranks and shows.
//
// The cuts are saved in search indexes, so a change here needs a new version of the index.

// MaxPassageBytes is the most that a passage holds: a paragraph, or about ten lines of code. That is enough
// to be understood alone, and little enough that a small budget holds several.
const MaxPassageBytes = 480

// Passages is a text that can be cut into passages.
type Passages struct {
	Raw string
	// escaped says that the text is JSON, whose strings write a line break as \n.
	escaped bool
}

// PassagesOf prepares a text.
func PassagesOf(raw string) Passages {
	isJSON := strings.IndexAny(raw, "{[") == 0 && strings.Contains(raw, `\`) && json.Valid([]byte(raw))
	return Passages{Raw: raw, escaped: isJSON}
}

// All yields the start and the end of each passage, in bytes. Together they cover the whole text.
func (t Passages) All() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; from < len(t.Raw); {
			to := from + t.firstLength(t.Raw[from:])
			if !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// breaks lists what a passage may end with, from the best to the worst.
var breaks = [][]string{
	{"\n\n", "\r\n\r\n", `\n\n`},
	{"\n", `\n`},
	{". ", "? ", "! ", "。", "？", "！", "। ", "؟ ", "}, ", "},"},
	{", ", "; ", "，", "；", "、", `",`},
	{" ", "\t"},
	{",", "/", "&", "|"},
}

// firstLength returns the length of the passage with which rest starts.
func (t Passages) firstLength(rest string) int {
	if len(rest) <= MaxPassageBytes {
		return len(rest)
	}
	// Neither this passage nor the last one of the text should be a scrap.
	const least = MaxPassageBytes / 3
	end := min(MaxPassageBytes, len(rest)-least/2)
	for _, marks := range breaks {
		cut := 0
		for _, mark := range marks {
			if at := strings.LastIndex(rest[least:end], mark); at >= 0 && (t.escaped || mark[0] != '\\') {
				cut = max(cut, least+at+len(mark))
			}
		}
		if cut > 0 {
			return cut
		}
	}
	if at := strings.LastIndex(rest[least:end], `\u`); at >= 0 && t.escaped {
		return least + at
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(rest[end]); back++ {
		end--
	}
	return end
}

// Readable returns a piece of the text as a person would read it, which is without the escapes of JSON.
func (t Passages) Readable(piece string) string {
	if !t.escaped || !strings.Contains(piece, `\`) {
		return piece
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(piece, `\`)
		if out.WriteString(before); !found {
			return out.String()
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
