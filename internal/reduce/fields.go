package reduce

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// Field is one string in a JSON value. Key is the nearest key above it, in lower case.
type Field struct{ Key, Value string }

// Strings returns the strings in a JSON object. Any other text is returned as one string.
func Strings(text string) []Field {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return []Field{{Value: text}}
	}
	var fields []Field
	var walk func(key string, v gjson.Result, depth int)
	walk = func(key string, v gjson.Result, depth int) {
		if v.Type == gjson.String && v.Str != "" {
			fields = append(fields, Field{key, v.Str})
		} else if v.Type == gjson.JSON && depth < deepest {
			for k, item := range v.ForEach {
				walk(cmp.Or(strings.ToLower(k.Str), key), item, depth+1)
			}
		}
	}
	walk("", gjson.Parse(text), 0)
	return fields
}

// Unwrap undoes the JSON that some harnesses put around a text of several lines. Data whose keys
// matter is left as it is.
func Unwrap(output string) string {
	if strings.HasPrefix(output, `"`) && gjson.Valid(output) {
		return gjson.Parse(output).Str
	}
	for _, f := range Strings(output) {
		if len(f.Value) > len(output)/2 && strings.Contains(f.Value, "\n") {
			return f.Value
		}
	}
	return output
}
