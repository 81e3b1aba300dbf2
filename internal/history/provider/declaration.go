package provider

import (
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

// Declaration returns a text of about the size that a tool's JSON Schema has for an OpenAI model.
// The model is shown a TypeScript type, which has the names, the types and the descriptions but
// none of JSON Schema's keywords. A part of the schema that has no such form stays JSON, and so is
// counted high.
func Declaration(schema string) string {
	v, err := rawjson.Parse(schema)
	if err != nil || !v.IsObject() {
		return schema
	}
	var b strings.Builder
	declare(&b, v)
	return b.String()
}

func declare(b *strings.Builder, schema rawjson.Value) {
	if !schema.IsObject() {
		b.WriteString(schema.Raw())
		return
	}
	for key, v := range schema.Members() {
		switch key {
		case "required", "strict", "$schema":
		case "additionalProperties", "items":
			if v.IsObject() || v.IsArray() {
				declare(b, v)
			}
		case "type":
			if !v.IsString() {
				b.WriteString(v.Raw())
			} else if !v.Is("object") {
				b.WriteString(" " + v.Text())
			}
		case "description", "title":
			b.WriteString(" // " + v.Text())
		case "properties", "$defs", "definitions":
			opening := "(_: {\n"
			for name, member := range v.Members() {
				b.WriteString(opening + name + ":")
				declare(b, member)
				b.WriteString(",\n")
				opening = ""
			}
		case "anyOf", "oneOf", "allOf":
			for choice := range v.Elements() {
				b.WriteString(" |")
				declare(b, choice)
			}
		default:
			b.WriteString(" " + key + ": " + v.Canonical(nil))
		}
	}
}
