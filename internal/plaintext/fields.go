package plaintext

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// JSONField is one string in a JSON value. Key is the nearest key above it, in lower case.
type JSONField struct{ Key, Value string }

// JSONStrings returns the strings in a JSON object. Any other text is returned as one string.
func JSONStrings(text string) []JSONField {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return []JSONField{{Value: text}}
	}
	var fields []JSONField
	var walk func(key string, v gjson.Result, depth int)
	walk = func(key string, v gjson.Result, depth int) {
		if v.Type == gjson.String && v.Str != "" {
			fields = append(fields, JSONField{key, v.Str})
		} else if v.Type == gjson.JSON && depth < deepest {
			for k, item := range v.ForEach {
				walk(cmp.Or(strings.ToLower(k.Str), key), item, depth+1)
			}
		}
	}
	walk("", gjson.Parse(text), 0)
	return fields
}

// UnwrapJSON undoes the JSON that some harnesses put around a text of several lines, or around more JSON.
// Data whose keys
// matter is left as it is.
func UnwrapJSON(output string) string {
	if strings.HasPrefix(output, `"`) && gjson.Valid(output) {
		return gjson.Parse(output).Str
	}
	for _, f := range JSONStrings(output) {
		if len(f.Value) > len(output)/2 && (strings.Contains(f.Value, "\n") || IsJSON(f.Value)) {
			return f.Value
		}
	}
	return output
}
