package plaintext

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// leastValue is the fewest bytes that are worth giving to a value that has to be cut.
	leastValue = 48
	// deepest bounds the nesting that is taken apart, since each level reads its text again.
	deepest = 16
)

// cutJSON shortens an object or an array to about n bytes, and reports whether text was one. A few words
// before it, such as a label, are kept.
func cutJSON(text string, n int) (string, bool) {
	text = strings.TrimSpace(text)
	at := strings.IndexAny(Head(text, n/3), "{[")
	if n < leastValue || at < 0 || !IsJSON(text[at:]) {
		return "", false
	}
	label, text := text[:at], text[at:]
	c := cutter{comma: ",", colon: ":"}
	// The spacing stays as it was, but on one line.
	if start := Head(text, 512); strings.Contains(start, `": `) || strings.Contains(start, `, "`) {
		c = cutter{comma: ", ", colon: ": "}
	}
	short := label + c.value(gjson.Parse(text), n-at, 0)
	return short, len(short) <= 2*n
}

// IsJSON reports whether text is a JSON object or array.
func IsJSON(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

type cutter struct{ comma, colon string }

// value writes v in about n bytes.
func (c cutter) value(v gjson.Result, n, depth int) string {
	switch {
	case v.Type == gjson.String && len(v.Raw) > n:
		return cutString(v, n)
	case v.Type != gjson.JSON || len(v.Raw) <= n && !strings.Contains(v.Raw, "\n"):
		return v.Raw
	case depth == deepest:
		return `"…"`
	case v.IsArray():
		return c.array(v.Array(), n, depth+1)
	}
	return c.object(v, n, depth+1)
}

// cutString writes a string in about n bytes. JSON inside it is cut as JSON.
func cutString(v gjson.Result, n int) string {
	n = n * len(v.Str) / len(v.Raw)
	text, ok := cutJSON(v.Str, n)
	if !ok {
		head, middle, tail := Ends(v.Str, n)
		text = fmt.Sprintf("%s[… %d bytes]%s", head, len(middle), tail)
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Strings always encode.
	if short := strings.TrimSuffix(b.String(), "\n"); len(short) < len(v.Raw) {
		return short
	}
	return v.Raw
}

// recordBytes is the size to which a record's long values are cut before whole records go.
const recordBytes = 400

// array keeps the first records, and ends with a string that counts the others.
func (c cutter) array(records []gjson.Result, n, depth int) string {
	left := 0
	if last := len(records) - 1; last >= 0 && leftOut(records[last].Str) > 0 {
		left, records = leftOut(records[last].Str), records[:last]
	}
	size := max(share(sizesOf(records), n), min(n, recordBytes))
	var kept []string
	for i, record := range records {
		text := c.value(record, size, depth)
		if n -= len(text) + len(c.comma); n < 0 && i > 0 {
			left += len(records) - i
			break
		}
		kept = append(kept, text)
	}
	if left > 0 {
		kept = append(kept, fmt.Sprintf(`"`+moreFormat+`"`, left))
	}
	return "[" + strings.Join(kept, c.comma) + "]"
}

// object keeps its short members whole, and shares the rest of the room among the long ones. If
// that is too little, the last members go, and a member named "…" counts them.
func (c cutter) object(v gjson.Result, n, depth int) string {
	var keys []string
	var values []gjson.Result
	left, room := 0, n
	for key, value := range v.ForEach {
		if key.Str == "…" && leftOut(value.Str) > 0 {
			left = leftOut(value.Str)
			continue
		}
		keys, values = append(keys, key.Raw+c.colon), append(values, value)
		room -= len(key.Raw) + len(c.colon) + len(c.comma)
	}
	size := max(share(sizesOf(values), room), leastValue)
	var kept []string
	// Long values overshoot a little, which should not cost the short members that follow them.
	n += n / 4
	for i, value := range values {
		text := keys[i] + c.value(value, size, depth)
		if n -= len(text) + len(c.comma); n < 0 && i > 0 {
			left += len(values) - i
			break
		}
		kept = append(kept, text)
	}
	if left > 0 {
		kept = append(kept, fmt.Sprintf(`"…"%s"`+moreFormat+`"`, c.colon, left))
	}
	return "{" + strings.Join(kept, c.comma) + "}"
}

// moreFormat counts the records or members that went.
const moreFormat = "… %d more"

// leftOut reads the count in a note that an earlier cut wrote, or returns 0.
func leftOut(text string) (n int) {
	if strings.HasPrefix(text, "… ") {
		_, _ = fmt.Sscanf(text, moreFormat, &n) // Other text leaves n at zero.
	}
	return n
}

func sizesOf(values []gjson.Result) []int {
	sizes := make([]int, len(values))
	for i, v := range values {
		sizes[i] = len(v.Raw)
	}
	return sizes
}

// share returns the largest size to which the longer items can be cut so that all fit in room.
func share(sizes []int, room int) int {
	slices.Sort(sizes)
	for i, size := range sizes {
		if even := room / (len(sizes) - i); size > even {
			return even
		}
		room -= size
	}
	return math.MaxInt32
}
