package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/rawjson"
)

var responses = &format{
	name: winnow.OpenAIResponses, list: "input", bare: rawjson.Value.IsString, textType: "input_text",
	header: responsesHeader, read: readResponses, write: writeResponses, tool: responsesTool, usage: openAIUsage,
}

var (
	inputBlocks  = dialect{read: responsesContent, textType: "input_text", media: responsesMedia}
	outputBlocks = dialect{read: responsesContent, textType: "output_text", media: responsesMedia}
)

func responsesHeader(fs fields) winnow.Prompt {
	p := winnow.Prompt{
		Reserve: fs.get("max_output_tokens").Count(),
		Remote:  fs.get("previous_response_id").Text() != "" || fs.get("conversation").Present(),
		Cache:   winnow.Cache{Lifetime: openAILifetime(fs)},
	}
	p.System, _ = inputBlocks.flatten(fs.get("instructions"))
	if schema := fs.get("text").Get("format"); schema.Get("schema").Present() {
		p.Extra = extra(schema)
	}
	for t := range fs.get("tools").Elements() {
		p.Tools = append(p.Tools, readResponsesTool(t)...)
	}
	return p
}

func readResponses(it *item) error {
	v := it.value
	if v.IsString() {
		it.role = winnow.RoleUser
		it.addParted(contentKey, v, textPart(v))
		return nil
	}
	typ := v.Get("type").Text()
	if typ == "" && !v.Get("role").Present() && v.Get("id").Present() {
		typ = "item_reference" // Besides "message", only this type may be left out.
	}
	if typ == "" || typ == "message" {
		return cmp.Or(it.setRole("user", "assistant", "system", "developer"), it.addContent(contentKey, responsesContent))
	}
	p := responsesItem(typ, v)
	it.add(wholeItem, v, p)
	it.role = winnow.RoleAssistant
	it.traits.addIf(typ == "item_reference", isRemote)
	if p.Kind == winnow.KindResult {
		it.role = winnow.RoleTool
	} else if typ == "compaction" || typ == history.TriggerType || typ == "additional_tools" || typ == "configuration_update" {
		it.role = winnow.RoleSystem
	} else if typ == "agent_message" {
		it.role = winnow.RoleUser // Another agent wrote it, and the model is to answer.
	}
	return nil
}

func responsesItem(typ string, v rawjson.Value) winnow.Part {
	if typ == "reasoning" {
		var texts []string
		for _, key := range []string{"summary", contentKey} {
			for b := range v.Get(key).Elements() {
				texts = append(texts, b.Get("text").Text())
			}
		}
		return winnow.Part{Kind: winnow.KindReasoning, Text: strings.Join(texts, "\n"), Signature: v.Get("encrypted_content").Text()}
	}
	if p, ok := readPaired(typ, v); ok {
		return p
	}
	p := opaquePart(typ, v)
	if typ == "program" || typ == "program_output" {
		// The server runs a program, and gives its output only after the calls that it makes.
		p.ID = v.Get("call_id").Text()
	}
	return p
}

func responsesContent(v rawjson.Value) winnow.Part {
	typ := v.Get("type").Text()
	switch typ {
	case "input_text", "output_text", "text":
		return textPart(v.Get("text"))
	case "input_image", "computer_screenshot":
		m := mediaAt(v.Get("image_url", "file_id").Text(), anyImage)
		m.Detail = v.Get("detail").Text()
		return mediaPart(m)
	case "input_file":
		m := readFile(v)
		m.Detail = v.Get("detail").Text()
		return mediaPart(m)
	case "input_audio":
		return mediaPart(readAudio(v.Get(typ)))
	}
	return opaquePart(typ, v)
}

// writeResponses writes each run of content as a message, and every other part as an item.
func writeResponses(w *writer, d draft) {
	if d.item != nil && len(d.item.blocks) > 0 && d.item.blocks[0].key == wholeItem {
		d.item, d.base = nil, rawjson.Value{}
	}
	if p := d.parts[0]; d.base.IsString() && w.body.bare && len(w.messages) == 1 && len(d.parts) == 1 &&
		d.role == winnow.RoleUser && p.Kind == winnow.KindText {
		// The input came as a bare string, and can still be one.
		w.add(d.item, rawjson.Quote(p.Text))
		w.bare = true
		return
	}
	blocks := inputBlocks
	if d.role == winnow.RoleAssistant {
		blocks = outputBlocks
	}
	for parts := d.parts; len(parts) > 0; {
		n := slices.IndexFunc(parts, standsAlone)
		if n == 0 {
			w.add(d.item, responsesEntry(w, parts[0]))
			parts = parts[1:]
			continue
		}
		if n < 0 {
			n = len(parts)
		}
		o := d.envelope(string(d.role))
		blocks.setContent(o, d.base, retyped(parts[:n], blocks.textType))
		w.add(d.item, o.String())
		// A second message must not repeat the first one's id.
		parts, d.item, d.base = parts[n:], nil, rawjson.Value{}
	}
}

// retyped makes any text that has moved between the user and the model count as new. Their text
// blocks have different types and fields, so the old block cannot be reused.
func retyped(parts []piece, textType string) []piece {
	for i, p := range parts {
		if from, ok := p.Data.(*block); ok && p.Kind == winnow.KindText &&
			(from.item.role == winnow.RoleAssistant) != (textType == outputBlocks.textType) {
			parts[i].base, parts[i].intact = rawjson.Value{}, false
		}
	}
	return parts
}

func standsAlone(p piece) bool {
	if p.Kind == winnow.KindOpaque {
		return p.key == wholeItem && (p.intact || isObject(p.Text))
	}
	return p.Kind != winnow.KindText && p.Kind != winnow.KindMedia
}

func responsesEntry(w *writer, p piece) string {
	switch {
	case p.intact:
		return p.base.Raw()
	case p.Kind == winnow.KindCall:
		return writeCall(w, p)
	case p.Kind == winnow.KindResult:
		return writeResult(w, p)
	case p.Kind == winnow.KindOpaque:
		v, _ := rawjson.Parse(p.Text) // standsAlone has checked it.
		return v.Edit().SetOptional("encrypted_content", p.Signature).String()
	}
	o := p.edit("reasoning").SetOptional("encrypted_content", p.Signature)
	if p.Text != p.was.Text || !p.base.Present() {
		if o.Delete(contentKey).Set("summary", "[]"); p.Text != "" {
			o.Set("summary", rawjson.List(typed("summary_text").SetText("text", p.Text).String()))
		}
	}
	return o.String()
}

func responsesMedia(m winnow.Media) *rawjson.Object {
	switch {
	case isImage(m) && isFileID(m):
		return typed("input_image").SetText("file_id", m.URL).SetOptional("detail", m.Detail)
	case isImage(m):
		return typed("input_image").SetText("image_url", urlOf(m)).SetOptional("detail", m.Detail)
	case strings.HasPrefix(m.MIME, "audio/") && m.Data != "":
		return audioBlock(m)
	}
	return setFile(typed("input_file"), m).SetOptional("detail", m.Detail)
}
