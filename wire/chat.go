package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

var chat = &format{
	name: winnow.OpenAIChat, list: "messages", bare: never, speakers: true, textType: "text",
	header: chatHeader, read: readChat, write: writeChat, tool: chatTool, usage: openAIUsage,
}

var chatBlocks = dialect{read: chatContent, textType: "text", media: chatMedia}

const (
	callsKey      = "tool_calls"
	legacyCallKey = "function_call"
	reasoningKey  = "reasoning_content"
)

// Compatible servers use different keys for a reply's reasoning, and for its sealed form.
var (
	reasoningKeys = []string{reasoningKey, "reasoning"}
	sealedKeys    = []string{"reasoning_details", "thinking_blocks"}
)

func chatHeader(fs fields) winnow.Prompt {
	return winnow.Prompt{
		Tools:   chatTools(fs),
		Reserve: fs.get("max_completion_tokens", "max_tokens").Count(),
		Extra:   extra(fs.get("response_format").Get("json_schema")),
		Cache:   winnow.Cache{Lifetime: openAILifetime(fs)},
		// Gemini's compatible endpoint takes its cached content here.
		Remote: fs.get("extra_body").Get("google").Get("cached_content").Text() != "",
	}
}

func chatTools(fs fields) (tools []winnow.Tool) {
	for t := range fs.get("tools").Elements() {
		if f := t.Get("function"); f.IsObject() {
			tools = append(tools, readTool(f, true, "parameters"))
		} else {
			tools = append(tools, readTool(t, false))
		}
	}
	for f := range fs.get("functions").Elements() {
		tools = append(tools, readTool(f, true, "parameters"))
	}
	return tools
}

func readChat(it *item) error {
	if err := it.setRole("system", "developer", "user", "assistant", "tool", "function"); err != nil {
		return err
	}
	m := it.value
	it.lifetime = lifetimeOf(marksOf(m)...) // Gateways take Anthropic's marks in this format too.
	if it.role == winnow.RoleTool {
		p := winnow.Part{Kind: winnow.KindResult, ID: m.Get("tool_call_id").Text(), Name: m.Get("name").Text()}
		p.Text, p.Media = chatBlocks.flatten(m.Get(contentKey))
		it.add(wholeItem, m, p)
		return nil
	}
	if hasSpeaker(it.role) {
		it.name = m.Get("name").Text()
	}
	thought := winnow.Part{Kind: winnow.KindReasoning, Text: m.Get(reasoningKeys...).Text()}
	if sealed := m.Get(sealedKeys...); sealed.Len() > 0 {
		thought.Signature = sealed.Canonical(nil)
	}
	if thought.Text != "" || thought.Signature != "" {
		it.add(reasoningKey, m, thought)
	}
	calls, legacy := m.Get(callsKey), m.Get(legacyCallKey)
	if !m.Get(contentKey).Is("") || calls.Len() == 0 && !legacy.IsObject() && len(it.blocks) == 0 {
		if err := it.addContent(contentKey, chatContent); err != nil {
			return err
		}
	}
	for _, key := range []string{"refusal", "audio"} {
		if v := m.Get(key); v.Present() && !v.Is("") {
			it.add(key, v, opaquePart(key, v))
		}
	}
	for c := range calls.Elements() {
		f := c.Get("function", "custom")
		p := winnow.Call(c.Get("id").Text(), f.Get("name").Text(), arguments(f.Get("arguments", "input")))
		p.Signature = c.Get("extra_content").Get("google").Get("thought_signature").Text()
		it.add(callsKey, c, p)
	}
	if legacy.IsObject() {
		it.add(legacyCallKey, legacy, winnow.Call("", legacy.Get("name").Text(), arguments(legacy.Get("arguments"))))
	}
	return nil
}

// hasSpeaker reports whether the "name" of a message with that role is its speaker's.
func hasSpeaker(role winnow.Role) bool {
	return role == winnow.RoleUser || role == winnow.RoleAssistant
}

func chatContent(v rawjson.Value) winnow.Part {
	typ := v.Get("type").Text()
	switch inner := v.Get(typ); typ {
	case "text":
		return textPart(inner)
	case "image_url":
		m := mediaAt(cmp.Or(inner.Get("url").Text(), inner.Text()), anyImage)
		m.Detail = inner.Get("detail").Text()
		return mediaPart(m)
	case "input_audio":
		return mediaPart(readAudio(inner))
	case "file":
		return mediaPart(readFile(inner))
	}
	return opaquePart(typ, v)
}

func readAudio(v rawjson.Value) winnow.Media {
	return winnow.Media{MIME: "audio/" + v.Get("format").Text(), Data: v.Get("data").Text()}
}

func readFile(v rawjson.Value) winnow.Media {
	data := v.Get("file_data").Text()
	if data != "" && !strings.Contains(data, ":") {
		return winnow.Media{MIME: anyDocument, Data: data}
	}
	return mediaAt(cmp.Or(data, v.Get("file_id", "file_url").Text()), anyDocument)
}

func writeChat(w *writer, d draft) {
	if d = w.writeResults(d, chatResult); len(d.parts) == 0 {
		return
	}
	o := d.envelope(string(d.role))
	if hasSpeaker(d.role) {
		o.SetOptional("name", d.name)
	}
	members := map[string][]piece{}
	for _, p := range d.parts {
		members[chatKey(p)] = append(members[chatKey(p)], p)
	}
	for _, key := range []string{reasoningKey, contentKey, "refusal", "audio", callsKey, legacyCallKey} {
		if parts := members[key]; !d.holds(key, parts) {
			setChatMember(w, o, d.base, key, parts)
		}
	}
	if len(members) == 1 && members[reasoningKey] != nil {
		o.SetText(contentKey, "") // A message with no calls must not have null content.
	}
	w.add(d.item, o.String())
}

// chatKey returns the member of a message that a part belongs in.
func chatKey(p piece) string {
	switch {
	case p.Kind == winnow.KindReasoning:
		return reasoningKey
	case p.Kind == winnow.KindCall && (p.key != legacyCallKey || p.ID != ""):
		return callsKey
	case p.intact || p.Kind == winnow.KindCall:
		return p.key
	}
	return contentKey
}

// holds reports whether the parts are exactly those that the message had under key, unchanged.
func (d draft) holds(key string, parts []piece) bool {
	if d.item != nil {
		for i := range d.item.blocks {
			if b := &d.item.blocks[i]; b.key == key {
				if len(parts) == 0 || !parts[0].intact || parts[0].base != b.value {
					return false
				}
				parts = parts[1:]
			}
		}
	}
	return len(parts) == 0
}

func setChatMember(w *writer, o *rawjson.Object, base rawjson.Value, key string, parts []piece) {
	switch {
	case key == reasoningKey:
		setChatReasoning(o, parts)
	case key == contentKey && len(parts) == 0:
		o.Set(key, "null")
	case key == contentKey:
		chatBlocks.setContent(o, base, parts)
	case len(parts) == 0:
		o.Delete(key)
	case key == callsKey:
		calls := make([]string, len(parts))
		for i, p := range parts {
			calls[i] = chatCall(w, p)
		}
		o.Set(key, rawjson.List(calls...))
	case key == legacyCallKey:
		o.Set(key, chatFunction(w, parts[0].base, parts[0]))
	default:
		o.Set(key, parts[0].base.Raw())
	}
}

func setChatReasoning(o *rawjson.Object, parts []piece) {
	o.Delete(slices.Concat(reasoningKeys, sealedKeys)...)
	if len(parts) == 0 {
		return
	}
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.Text
	}
	p := parts[0]
	o.SetText(keyIn(p.base, reasoningKeys...), strings.Join(texts, "\n"))
	if key := keyIn(p.base, sealedKeys...); p.Signature != "" && p.Signature == p.was.Signature {
		o.Set(key, p.base.Get(key).Raw())
	}
}

// keyIn returns the first of the keys that v has. If v has none of them, it returns the first key.
func keyIn(v rawjson.Value, keys ...string) string {
	return keys[max(slices.IndexFunc(keys, func(key string) bool { return v.Get(key).Present() }), 0)]
}

func chatCall(w *writer, p piece) string {
	if p.key == legacyCallKey {
		p.base, p.intact = rawjson.Value{}, false
	}
	if p.intact {
		return p.base.Raw()
	}
	key := keyIn(p.base, "function", "custom")
	o := p.edit(key).SetText("id", p.ID).Set(key, chatFunction(w, p.base.Get(key), p))
	if p.Signature != p.was.Signature {
		extra := p.base.Get("extra_content")
		google := extra.Get("google").Edit().SetOptional("thought_signature", p.Signature)
		o.Set("extra_content", extra.Edit().Set("google", google.String()).String())
	}
	return o.String()
}

func chatFunction(w *writer, base rawjson.Value, p piece) string {
	o, key := base.Edit().SetText("name", p.Name), keyIn(base, "arguments", "input")
	w.setArguments(o, key, p, !base.Get(key).IsObject())
	return o.String()
}

func chatResult(w *writer, p piece) string {
	o := p.base.Edit()
	if p.base.Present() {
		o.SetOptional("tool_call_id", p.ID).SetOptional("name", p.Name)
	} else if call, from := w.callOf(p); p.ID == "" && from.Get("arguments").Present() {
		o.SetText("role", "function").SetText("name", call.Name)
	} else {
		o.SetText("role", "tool").SetText("tool_call_id", p.ID)
	}
	chatBlocks.setOutput(o, contentKey, p)
	return o.String()
}

func chatMedia(m winnow.Media) *rawjson.Object {
	switch {
	case isImage(m):
		return typed("image_url").Set("image_url", rawjson.New().SetText("url", urlOf(m)).SetOptional("detail", m.Detail).String())
	case strings.HasPrefix(m.MIME, "audio/") && m.Data != "":
		return audioBlock(m)
	}
	return typed("file").Set("file", setFile(rawjson.New(), m).String())
}

func audioBlock(m winnow.Media) *rawjson.Object {
	format := strings.Replace(strings.TrimPrefix(m.MIME, "audio/"), "mpeg", "mp3", 1)
	return typed("input_audio").Set("input_audio", rawjson.New().SetText("data", m.Data).SetText("format", format).String())
}

func setFile(o *rawjson.Object, m winnow.Media) *rawjson.Object {
	switch {
	case m.Data != "":
		// OpenAI requires a file name beside inline data.
		return o.SetText("filename", "file."+m.MIME[strings.IndexByte(m.MIME, '/')+1:]).SetText("file_data", urlOf(m))
	case isFileID(m):
		return o.SetText("file_id", m.URL)
	}
	return o.SetText("file_url", m.URL)
}
