package wire

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

var anthropic = &format{
	name: winnow.Anthropic, list: "messages", bare: never, marks: true,
	header: anthropicHeader, read: readAnthropic, write: writeAnthropic, tool: anthropicTool, usage: anthropicUsage,
	citing: anthropicCiting,
}

// anthropicBlocks reads the blocks that can be inside a result.
var anthropicBlocks = dialect{read: anthropicContent, textType: "text", media: anthropicMedia}

func anthropicHeader(fs fields) winnow.Prompt {
	thread := fs.get("thread")
	p := winnow.Prompt{
		Reserve: fs.get("max_tokens").Count(),
		// Only the request that creates a thread holds the whole history.
		Remote:         thread.Present() && !thread.Get("type").Is("create"),
		ServerCompacts: fs.get("compaction").Present(),
	}
	counted := []rawjson.Value{fs.get("output_config").Get("format"), fs.get("output_format")}
	p.System, _ = anthropicBlocks.flatten(fs.get("system"))
	for t := range fs.get("tools").Elements() {
		switch {
		case t.Get(deferKey).IsTrue():
			// The meter finds the flag in the whole definition, and counts the tool once it is loaded.
			p.Tools = append(p.Tools, readTool(t, false))
		case t.Get("type").Is("mcp_toolset"):
			p.Tools = append(p.Tools, readToolset(t)...)
		default:
			p.Tools = append(p.Tools, readTool(t, t.Get("input_schema").Present(), "input_schema"))
			counted = append(counted, t.Get("input_examples"))
		}
	}
	p.Extra = extra(counted...)
	return p
}

func readAnthropic(it *item) error {
	if err := cmp.Or(it.setRole("user", "assistant", "system"), it.addContent(contentKey, anthropicPart)); err != nil {
		return err
	}
	for i := range it.blocks {
		b := &it.blocks[i]
		if b.value.IsObject() && !b.value.Get("type").Present() {
			// Bedrock's invoke routes also carry other vendors' bodies, which must not be edited as these.
			return fmt.Errorf("part %d has no type", i)
		}
		b.marks = marksOf(b.value)
	}
	it.traits.addIf(it.role == winnow.RoleSystem && it.value.Get("clear_at").Is("next_user_message"), isPassing)
	if len(it.blocks) == 0 && it.role == winnow.RoleSystem {
		// The message holds only settings, such as output_config, and must not be taken for an
		// empty one.
		it.add(wholeItem, it.value, opaquePart("system", it.value))
	}
	return nil
}

func anthropicPart(v rawjson.Value) winnow.Part {
	switch v.Get("type").Text() {
	case "tool_use":
		return winnow.Call(v.Get("id").Text(), v.Get("name").Text(), arguments(v.Get("input")))
	case "tool_result":
		p := winnow.Part{Kind: winnow.KindResult, ID: v.Get("tool_use_id").Text(), Error: v.Get("is_error").IsTrue()}
		p.Text, p.Media = anthropicBlocks.flatten(v.Get(contentKey))
		return p
	case "thinking":
		return winnow.Part{Kind: winnow.KindReasoning, Text: v.Get("thinking").Text(), Signature: v.Get("signature").Text()}
	case "redacted_thinking":
		return winnow.Part{Kind: winnow.KindReasoning, Signature: v.Get("data").Text()}
	}
	return anthropicContent(v)
}

func anthropicContent(v rawjson.Value) winnow.Part {
	typ := v.Get("type").Text()
	switch typ {
	case "text":
		return textPart(v.Get("text"))
	case "image", "document":
		source, assumed := v.Get("source"), anyImage
		if typ == "document" {
			assumed = anyDocument
		}
		switch source.Get("type").Text() {
		case "base64":
			return mediaPart(winnow.Media{MIME: source.Get("media_type").Text(), Data: source.Get("data").Text()})
		case "url", "file":
			return mediaPart(mediaAt(source.Get("url", "file_id").Text(), assumed))
		}
	}
	p := opaquePart(typ, v)
	if strings.HasSuffix(typ, "_tool_use") {
		p.ID = v.Get("id").Text()
	} else if strings.HasSuffix(typ, "_tool_result") {
		p.ID = v.Get("tool_use_id").Text()
	}
	return p
}

func writeAnthropic(w *writer, d draft) {
	var blocks []string
	for _, p := range d.parts {
		if p.intact && p.key == wholeItem {
			continue // The message's own members already hold this part.
		}
		blocks = append(blocks, anthropicBlock(w, p)...)
		if p.remarked {
			blocks[len(blocks)-1] = withMark(blocks[len(blocks)-1], p.mark)
		}
	}
	o, p := d.envelope(string(d.role)), d.parts[0]
	// A string has no place for a cache mark, so with one it becomes a list of a single block.
	wasString := p.base.IsString() || d.base.Get(contentKey).IsString()
	if len(d.parts) == 1 && p.Kind == winnow.KindText && wasString && p.mark == "" {
		o.SetText(contentKey, p.Text)
	} else {
		o.Set(contentKey, rawjson.List(blocks...))
	}
	w.add(d.item, o.String())
}

func anthropicBlock(w *writer, p piece) []string {
	var o *rawjson.Object
	switch {
	case p.intact:
		return anthropicBlocks.blocks(p)
	case p.Kind == winnow.KindCall:
		o = p.edit("tool_use").SetText("id", p.ID).SetText("name", p.Name)
		w.setArguments(o, "input", p, false)
	case p.Kind == winnow.KindResult:
		o = p.edit("tool_result").SetText("tool_use_id", p.ID)
		if anthropicBlocks.setOutput(o, contentKey, p); p.Error != p.was.Error {
			o.Set("is_error", strconv.FormatBool(p.Error))
		}
		if !p.base.Present() {
			_, call := w.callOf(p)
			o.SetOptional("toolset_name", call.Get("toolset_name").Text())
		}
	case p.Kind == winnow.KindReasoning && p.Text == "" && p.base.Get("type").Is("redacted_thinking"):
		o = p.base.Edit().SetText("data", p.Signature)
	case p.Kind == winnow.KindReasoning:
		o = p.base.Edit().SetText("type", "thinking").Delete("data").SetText("thinking", p.Text).SetText("signature", p.Signature)
	default:
		return anthropicBlocks.blocks(p)
	}
	return []string{o.String()}
}

func anthropicMedia(m winnow.Media) *rawjson.Object {
	var source *rawjson.Object
	switch {
	case m.Data != "":
		source = typed("base64").SetText("media_type", m.MIME).SetText("data", m.Data)
	case isFileID(m):
		source = typed("file").SetText("file_id", m.URL)
	default:
		source = typed("url").SetText("url", m.URL)
	}
	if isImage(m) {
		return typed("image").Set("source", source.String())
	}
	return typed("document").Set("source", source.String())
}
