package wire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
)

// bedrock is the format of Amazon Bedrock's Converse API. A block there has no type. It is an
// object with one member, whose key says what it holds.
var bedrock = &format{
	name: winnow.BedrockConverse, list: "messages", bare: never, marks: true,
	header: bedrockHeader, read: readBedrock, write: writeBedrock, tool: bedrockTool, usage: bedrockUsage,
	citing: bedrockCiting,
}

// bedrockBlocks reads and writes the blocks that can be inside a result.
var bedrockBlocks = dialect{read: bedrockContent, media: bedrockMedia}

// cachePointKey is the key of a block that asks for everything before it to be cached. A harness
// moves such blocks at every call, so each is read as a mark on the block before it.
const cachePointKey = "cachePoint"

func bedrockHeader(fs fields) winnow.Prompt {
	p := winnow.Prompt{
		Reserve: fs.get("inferenceConfig").Get("maxTokens").Count(),
		// Tools that only one vendor's models have, such as computer use, are additional fields.
		Extra: extra(fs.get("outputConfig").Get("textFormat"), fs.get("additionalModelRequestFields").Get("tools")),
	}
	var texts []string
	for v := range fs.get("system").Elements() {
		if !v.Get(cachePointKey).Present() {
			texts = append(texts, bedrockBlocks.inner(v).Text)
		}
	}
	p.System = strings.Join(texts, "\n")
	for t := range fs.get("toolConfig").Get("tools").Elements() {
		if spec := t.Get("toolSpec"); spec.Present() {
			tool := readTool(spec, true)
			tool.Schema = arguments(spec.Get("inputSchema").Get("json"))
			p.Tools = append(p.Tools, tool)
		} else if builtIn := t.Get("systemTool"); builtIn.Present() {
			p.Tools = append(p.Tools, readTool(builtIn, false))
		}
	}
	return p
}

func readBedrock(it *item) error {
	if err := it.setRole("user", "assistant", "system"); err != nil {
		return err
	}
	content := it.value.Get(contentKey)
	if content.Present() && !content.IsArray() {
		return errors.New(`its "content" is not a list`)
	}
	var leading []rawjson.Value // These cache points have no block before them in this message.
	for v := range content.Elements() {
		switch point := v.Get(cachePointKey); {
		case !v.IsObject():
			return fmt.Errorf("part %d is not an object", len(it.blocks))
		case !point.Present():
			it.addParted(contentKey, v, bedrockPart(v, it.role))
		case len(it.blocks) == 0:
			leading = append(leading, point)
		default:
			last := &it.blocks[len(it.blocks)-1]
			last.marks = append(last.marks, point)
		}
	}
	if len(it.blocks) > 0 {
		it.blocks[0].marks = append(leading, it.blocks[0].marks...)
		return nil
	}
	// A message that holds only cache points must not pass for empty.
	for v := range content.Elements() {
		it.add(contentKey, v, opaquePart(cachePointKey, v))
	}
	return nil
}

func bedrockPart(v rawjson.Value, role winnow.Role) winnow.Part {
	use, result, reasoning := v.Get("toolUse"), v.Get("toolResult"), v.Get("reasoningContent")
	switch {
	case use.Get("type").Is("server_tool_use"), result.Present() && role == winnow.RoleAssistant:
		// The server ran this tool itself, so both the use and the result are in the reply.
		p := opaquePart(dataKey(v), v)
		p.ID = v.Get("toolUse", "toolResult").Get("toolUseId").Text()
		return p
	case use.Present():
		return winnow.Call(use.Get("toolUseId").Text(), use.Get("name").Text(), arguments(use.Get("input")))
	case result.Present():
		p := winnow.Part{Kind: winnow.KindResult, ID: result.Get("toolUseId").Text(), Error: result.Get("status").Is("error")}
		p.Text, p.Media = bedrockBlocks.flatten(result.Get(contentKey))
		return p
	case reasoning.Present():
		thought := reasoning.Get("reasoningText")
		seal := cmp.Or(thought.Get("signature").Text(), reasoning.Get("redactedContent").Text())
		return winnow.Part{Kind: winnow.KindReasoning, Text: thought.Get("text").Text(), Signature: seal}
	case v.Get(citedKey).Present():
		return winnow.Part{Kind: winnow.KindText, Text: citedText(v)}
	}
	return bedrockContent(v)
}

func bedrockContent(v rawjson.Value) winnow.Part {
	if text := v.Get("text"); text.IsString() {
		return textPart(text)
	}
	if value := v.Get("json"); value.Present() {
		return winnow.Part{Kind: winnow.KindText, Text: value.Canonical(nil)}
	}
	if m, ok := readBedrockMedia(v); ok {
		return mediaPart(m)
	}
	return opaquePart(dataKey(v), v)
}

func writeBedrock(w *writer, d draft) {
	var blocks []string
	for _, p := range d.parts {
		if blocks = append(blocks, bedrockBlock(w, p)...); p.mark != "" {
			blocks = append(blocks, wrap(cachePointKey, p.mark))
		}
	}
	w.add(d.item, d.envelope(string(d.role)).Set(contentKey, rawjson.List(blocks...)).String())
}

func bedrockBlock(w *writer, p piece) []string {
	switch {
	case p.intact:
	case p.Kind == winnow.KindCall:
		use := p.base.Get("toolUse").Edit().SetText("toolUseId", p.ID).SetText("name", p.Name)
		w.setArguments(use, "input", p, false)
		return []string{wrap("toolUse", use.String())}
	case p.Kind == winnow.KindResult:
		return []string{wrap("toolResult", bedrockResult(w, p))}
	case p.Kind == winnow.KindReasoning && p.Text == "" && p.Signature != "":
		return []string{wrap("reasoningContent", wrap("redactedContent", rawjson.Quote(p.Signature)))}
	case p.Kind == winnow.KindReasoning:
		thought := rawjson.New().SetText("text", p.Text).SetOptional("signature", p.Signature)
		return []string{wrap("reasoningContent", wrap("reasoningText", thought.String()))}
	case p.Kind == winnow.KindMedia:
		p.base = rawjson.Value{} // The old block's only member describes the old media.
	}
	return bedrockBlocks.blocks(p)
}

func bedrockResult(w *writer, p piece) string {
	p.base = p.base.Get("toolResult")
	o := p.base.Edit().SetText("toolUseId", p.ID)
	bedrockBlocks.setOutput(o, contentKey, p)
	// Models other than these two families refuse a result that has a status.
	model := w.body.header.Model
	takesStatus := p.base.Get("status").Present() || provider.IsClaude(model) || strings.Contains(model, "amazon.nova")
	switch {
	case p.Error == p.was.Error || !takesStatus:
	case p.Error:
		o.SetText("status", "error")
	default:
		o.SetText("status", "success")
	}
	return o.String()
}

// wrap returns an object with one member.
func wrap(key, raw string) string { return rawjson.New().Set(key, raw).String() }

// mergeNeighbours makes one entry of each run of entries that have the same role, for a format
// in which roles must alternate. Entries that were neighbours in the decoded body stay apart.
func (w *writer) mergeNeighbours() {
	merged := w.entries[:0]
	for rest := w.entries; len(rest) > 0; {
		n := 1
		for n < len(rest) && w.mustMerge(&rest[n-1], &rest[n]) {
			n++
		}
		first := rest[0]
		if n > 1 {
			var blocks []string
			for _, e := range rest[:n] {
				for block := range e.value().Get(contentKey).Elements() {
					blocks = append(blocks, block.Raw())
				}
			}
			first.raw = first.value().Edit().Set(contentKey, rawjson.List(blocks...)).String()
		}
		merged, rest = append(merged, first), rest[n:]
	}
	w.entries = merged
}

func (w *writer) mustMerge(a, b *written) bool {
	wereNeighbours := w.body.owns(a.item) && w.body.owns(b.item) && a.item.index+1 == b.item.index && a.item.role == b.item.role
	return a.role == b.role && !wereNeighbours
}
