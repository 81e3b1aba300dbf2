package transcript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// Some programs keep messages in a form of their own, which no provider takes. Their readers make messages
// with these functions, and the session writes those as a Chat Completions request.

// partsOf converts content, which is a string, a block, or a list of either. The programs name the members of
// a block differently, but no two of them use one name for different things.
func partsOf(content rawjson.Value) (parts []winnow.Part) {
	for _, b := range oneOrMany(content) {
		p := winnow.Part{Kind: winnow.KindText, Text: cmp.Or(b.Text(), b.Get("text").Text())}
		source := cmp.Or(b.Get("source", "image_url", "file"), b)
		media := winnow.Media{
			MIME: source.Get("mime_type", "mimeType", "media_type", "mime").Text(), Data: source.Get("base64", "data").Text(),
			URL: cmp.Or(source.Text(), source.Get("url", "file_data", "file_id", "asset_pointer").Text()),
		}
		switch kind := b.Get("type", "content_type").Text(); {
		case kind == "thinking" || kind == "reasoning":
			p = winnow.Part{Kind: winnow.KindReasoning, Text: b.Get("thinking", "reasoning", "text").Text()}
		case kind == "toolCall":
			p = callOf(b.Get("id").Text(), b.Get("name").Text(), b.Get("arguments"))
		case slices.Contains([]string{"tool_use", "tool_call", "function_call", "redacted_thinking"}, kind) || strings.Contains(kind, "audio_"):
			// LangChain lists the calls again beside the content, and ChatGPT has the words of what was spoken.
		case p.Text != "" || kind == "text" || b.IsString():
		case media.Data+media.URL != "" && (media.MIME != "" || strings.Contains(kind, "image") || kind == "file"):
			if media.MIME == "" && kind == "file" {
				media.MIME = "application/pdf"
			}
			p = winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{media}}
		case b.Present():
			p.Text = b.Canonical(nil) // It was sent in some form, and so takes about this much room.
		}
		if p.Media != nil || strings.TrimSpace(p.Text) != "" {
			parts = append(parts, p)
		}
	}
	return parts
}

// oneOrMany returns the elements of a list, or else the value itself.
func oneOrMany(v rawjson.Value) []rawjson.Value {
	if v.IsArray() {
		return slices.Collect(v.Elements())
	}
	return []rawjson.Value{v}
}

// callOf returns a call whose arguments are an object, or a string that holds them. An object is written
// afresh, so that the way in which a file was saved does not change its size.
func callOf(id, tool string, arguments rawjson.Value) winnow.Part {
	if arguments.IsObject() {
		return winnow.Call(id, tool, arguments.Canonical(nil))
	}
	return winnow.Call(id, tool, cmp.Or(arguments.Text(), "{}"))
}

func resultOf(id string, parts []winnow.Part) winnow.Message {
	m := winnow.ToolResult(id, "")
	gather(&m.Parts[0], parts)
	return m
}

// gather adds the text and the media of parts to a result.
func gather(result *winnow.Part, parts []winnow.Part) {
	texts := []string{result.Text}
	for _, p := range parts {
		texts, result.Media = append(texts, p.Text), append(result.Media, p.Media...)
	}
	result.Text = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

// branch returns the nodes of a tree from its root to the last one. It removes them from the map, and counts
// the messages that are left as abandoned.
func branch(nodes map[string]rawjson.Value, last, parentKey string, o *Origin) (path []rawjson.Value) {
	for node := nodes[last]; node.Present(); node = nodes[last] {
		delete(nodes, last)
		path, last = append(path, node), node.Get(parentKey).Text()
	}
	for _, node := range nodes {
		if node.Get("message").Present() {
			o.leftOut[abandonedMessage]++
		}
	}
	slices.Reverse(path)
	return path
}

// timeOf reads a date in RFC 3339, or in seconds or milliseconds since 1970. It returns zero for anything else.
func timeOf(v rawjson.Value) time.Time {
	if n, err := strconv.ParseFloat(v.Raw(), 64); err == nil && n > 0 && n < 1e14 {
		if n < 1e11 {
			n *= 1000
		}
		return time.UnixMilli(int64(n)).UTC()
	}
	at, _ := time.Parse(time.RFC3339, v.Text())
	return at
}

func dated(at time.Time, messages ...winnow.Message) []winnow.Message {
	for i := range messages {
		messages[i].Time = at
	}
	return messages
}
