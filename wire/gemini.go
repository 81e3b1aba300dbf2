package wire

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

var gemini = &format{
	name: winnow.Gemini, list: "contents", bare: rawjson.Value.IsObject, wrappers: []string{"request", "generateContentRequest"},
	header: geminiHeader, read: readGemini, write: writeGemini, tool: geminiTool, usage: geminiUsage,
}

// Gemini accepts every key both in camel case and in snake case.
var (
	signatureKeys = []string{"thoughtSignature", "thought_signature"}
	callKeys      = []string{"functionCall", "function_call"}
	responseKeys  = []string{"functionResponse", "function_response"}
)

const levelPrefix = "MEDIA_RESOLUTION_"

func geminiHeader(fs fields) winnow.Prompt {
	config, system := fs.get("generationConfig", "generation_config"), fs.get("systemInstruction", "system_instruction")
	p := winnow.Prompt{
		System:    system.Text(),
		Reserve:   config.Get("maxOutputTokens", "max_output_tokens").Count(),
		Remote:    fs.get("cachedContent", "cached_content").Text() != "",
		Continues: fs.get("continuationToken", "continuation_token").Text() != "",
	}
	counted := []rawjson.Value{config.Get("responseSchema", "response_schema", "responseJsonSchema", "response_json_schema")}
	if system.IsObject() {
		var texts []string
		for part := range system.Get("parts").Elements() {
			texts = append(texts, geminiPart(part).Text)
		}
		p.System = strings.Join(texts, "\n")
	}
	for group := range fs.get("tools").Elements() {
		for key, v := range group.Members() {
			if key == "functionDeclarations" || key == "function_declarations" {
				for f := range v.Elements() {
					p.Tools = append(p.Tools, readTool(f, true, "parameters", "parametersJsonSchema", "parameters_json_schema"))
					counted = append(counted, f.Get("response", "responseJsonSchema", "response_json_schema"))
				}
			} else if v.Present() {
				p.Tools = append(p.Tools, winnow.Tool{Name: key, Schema: rawjson.New().Set(key, v.Canonical(nil)).String()})
			}
		}
	}
	p.Extra = extra(counted...)
	return p
}

// asksAboutHistory reports whether a request offers no tools and wants its answer as data. An agent
// sends one to have a piece of its history judged, and the piece may end in a call that is still running.
func asksAboutHistory(fs fields) bool {
	config := fs.get("generationConfig", "generation_config")
	return fs.get("tools").Len() == 0 && config.Get("responseMimeType", "response_mime_type").Is("application/json")
}

func readGemini(it *item) error {
	if !it.value.Get("parts").Present() && it.value.Get(contentKey, "type").Present() {
		return errors.New(`it has no "parts"`)
	}
	err := cmp.Or(it.setRole("user", "model", "", "function", "tool", "assistant", "system"), it.addContent("parts", geminiPart))
	if it.role == winnow.RoleTool {
		it.role = winnow.RoleUser
	}
	return err
}

func geminiPart(v rawjson.Value) (p winnow.Part) {
	call, response, text := v.Get(callKeys...), v.Get(responseKeys...), v.Get("text")
	switch media, isMedia := readGeminiMedia(v); {
	case call.IsObject():
		p = winnow.Call(call.Get("id").Text(), call.Get("name").Text(), cmp.Or(arguments(call.Get("args")), "{}"))
	case response.IsObject():
		p = geminiResult(response)
	case isMedia:
		p = mediaPart(media)
	case text.IsString() && !v.Get("thought").IsTrue():
		p = textPart(text)
	default:
		if name := dataKey(v); name != "" && !text.IsString() {
			return opaquePart(name, v)
		}
		p = winnow.Part{Kind: winnow.KindReasoning, Text: text.Text()}
	}
	p.Signature = v.Get(signatureKeys...).Text()
	return p
}

// dataKey returns the key that says what a part holds, leaving aside its thought flag and its
// signature. It returns "" if there is none. Of several keys it takes the lowest, so that their
// order does not matter.
func dataKey(v rawjson.Value) (name string) {
	for key, value := range v.Members() {
		if value.Present() && key != "thought" && !slices.Contains(signatureKeys, key) && (name == "" || key < name) {
			name = key
		}
	}
	return name
}

func readGeminiMedia(v rawjson.Value) (m winnow.Media, ok bool) {
	source := v.Get("inlineData", "inline_data", "fileData", "file_data")
	return winnow.Media{
		MIME:   source.Get("mimeType", "mime_type").Text(),
		Data:   source.Get("data").Text(),
		URL:    source.Get("fileUri", "file_uri").Text(),
		Detail: strings.ToLower(strings.TrimPrefix(v.Get("mediaResolution", "media_resolution").Get("level").Text(), levelPrefix)),
	}, source.IsObject()
}

func geminiResult(v rawjson.Value) winnow.Part {
	response := v.Get("response")
	p := winnow.Part{Kind: winnow.KindResult, ID: v.Get("id").Text(), Name: v.Get("name").Text()}
	failure := response.Get("error")
	p.Error = failure.Present() && failure.Raw() != "false" && !failure.Is("")
	if key, ok := soleText(response); ok {
		p.Text, p.Error = response.Get(key).Text(), key == "error"
	} else {
		p.Text = arguments(response)
	}
	for part := range v.Get("parts").Elements() {
		if m, ok := readGeminiMedia(part); ok {
			p.Media = append(p.Media, m)
		}
	}
	return p
}

// soleText returns the key of an object that holds one string and nothing else.
func soleText(v rawjson.Value) (key string, ok bool) {
	for k, value := range v.Members() {
		if ok || !value.IsString() {
			return "", false
		}
		key, ok = k, true
	}
	return key, ok
}

func writeGemini(w *writer, d draft) {
	var parts []string
	for _, p := range d.parts {
		switch {
		case p.intact && p.base.IsObject():
			parts = append(parts, p.base.Raw())
		case p.Kind == winnow.KindOpaque && isObject(p.Text):
			v, _ := rawjson.Parse(p.Text) // isObject has just checked it.
			parts = append(parts, signed(v.Edit(), p))
		case p.Kind == winnow.KindMedia:
			blocks := p.mediaBlocks(geminiMedia)
			first, _ := rawjson.Parse(blocks[0]) // This JSON was written just now.
			parts = append(append(parts, signed(first.Edit(), p)), blocks[1:]...)
		default:
			parts = append(parts, signed(geminiData(w, p), p))
		}
	}
	role := "user" // The list has no place for a system message.
	if d.role == winnow.RoleAssistant {
		role = "model"
	}
	w.add(d.item, d.envelope(role).Set("parts", rawjson.List(parts...)).String())
}

func signed(o *rawjson.Object, p piece) string {
	return o.SetOptional(keyIn(p.base, signatureKeys...), p.Signature).String()
}

func geminiData(w *writer, p piece) *rawjson.Object {
	o := p.base.Edit()
	switch p.Kind {
	case winnow.KindCall:
		key := keyIn(p.base, callKeys...)
		call := p.base.Get(key).Edit().SetOptional("id", p.ID).SetText("name", p.Name)
		w.setArguments(call, "args", p, false)
		return o.Set(key, call.String())
	case winnow.KindResult:
		key := keyIn(p.base, responseKeys...)
		return o.Set(key, geminiResponse(w, p.base.Get(key), p))
	case winnow.KindReasoning:
		o.Set("thought", "true")
	case winnow.KindOpaque:
		o = rawjson.New()
	}
	return o.SetText("text", p.Text)
}

func geminiResponse(w *writer, base rawjson.Value, p piece) string {
	name := p.Name
	if name == "" && !base.Present() {
		call, _ := w.callOf(p)
		name = call.Name
	}
	o := base.Edit().SetOptional("id", p.ID).SetText("name", name)
	// The response is rewritten even if only its media was removed, because it may refer to that
	// media.
	if !p.sameOutput() || p.Error != p.was.Error {
		key, ok := soleText(base.Get("response"))
		if p.Error {
			key = "error"
		} else if !ok || key == "error" {
			key = "output"
		}
		o.Set("response", rawjson.New().SetText(key, p.Text).String())
	}
	if !slices.Equal(p.Media, p.was.Media) {
		var parts []string
		for _, m := range p.Media {
			parts = append(parts, geminiMedia(m).String())
		}
		if o.Delete("parts"); parts != nil {
			o.Set("parts", rawjson.List(parts...))
		}
	}
	return o.String()
}

func geminiMedia(m winnow.Media) *rawjson.Object {
	o, source := rawjson.New(), rawjson.New().SetOptional("mimeType", m.MIME)
	if m.Data != "" {
		o.Set("inlineData", source.SetText("data", m.Data).String())
	} else {
		o.Set("fileData", source.SetText("fileUri", m.URL).String())
	}
	if m.Detail != "" && m.Detail != "auto" {
		o.Set("mediaResolution", rawjson.New().SetText("level", levelPrefix+strings.ToUpper(m.Detail)).String())
	}
	return o
}
