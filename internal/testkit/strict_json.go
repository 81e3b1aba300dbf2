package testkit

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
)

// object is a JSON object. A field that is missing or of another type reads as zero.
type object map[string]any

func (o object) str(key string) string {
	s, _ := o[key].(string)
	return s
}

func (o object) num(key string) int {
	n, _ := o[key].(float64)
	return int(n)
}

func (o object) obj(key string) object { return asObject(o[key]) }

func (o object) list(key string) []object {
	if made, ok := o[key].([]object); ok {
		return made
	}
	values, _ := o[key].([]any)
	list := make([]object, len(values))
	for i, v := range values {
		list[i] = asObject(v)
	}
	return list
}

func asObject(v any) object {
	if made, ok := v.(object); ok {
		return made
	}
	decoded, _ := v.(map[string]any)
	return decoded
}

// content reads a field that is a list of blocks, or a string that stands for one.
func (o object) content(key string) []object {
	if s := o.str(key); s != "" {
		return []object{{"type": "text", "text": s}}
	}
	return o.list(key)
}

// with returns a copy with one field set.
func (o object) with(key string, value any) object {
	out := object{key: value}
	for k, v := range o {
		if k != key {
			out[k] = v
		}
	}
	return out
}

func texts(blocks []object) []string {
	out := make([]string, len(blocks))
	for i, b := range blocks {
		out[i] = b.str("text")
	}
	return out
}

func joined(blocks []object) string { return strings.Join(texts(blocks), "") }

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// halves splits ASCII text, so that a client has deltas to join.
func halves(s string) []string { return []string{s[:len(s)/2], s[len(s)/2:]} }

// encode returns v as JSON with sorted keys, so that equal values give equal text.
func encode(v any) string {
	data, _ := json.Marshal(v) // The value was decoded from JSON, or is a literal in this package.
	return string(data)
}

// seal stands for a provider's signature over the values.
func seal(values ...string) string {
	h := sha256.New()
	for _, v := range values {
		fmt.Fprintf(h, "%d:%s", len(v), v)
	}
	return base64.StdEncoding.EncodeToString(h.Sum(nil)[:18])
}

// apiError is an error in a provider's words, which keep their capitals and full stops.
type apiError struct{ code, message string }

func (e apiError) Error() string { return e.message }

func refuse(format string, args ...any) error { return apiError{message: fmt.Sprintf(format, args...)} }
