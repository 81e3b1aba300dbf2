package eino

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
)

// These are keys of a message's Extra map. The models of eino-ext keep reasoning under the first
// four.
const (
	claudeThinking  = "_eino_claude_thinking"
	claudeSignature = "_eino_claude_thinking_signature"
	geminiSignature = "gemini_thought_signature"
	openAIReasoning = "reasoning-content"
	// digestKey holds a copy of the text that Winnow added to the end of a message's Content, so
	// that the two can be parted again. digestGap stands between them.
	digestKey = "winnow_digest"
	digestGap = "\n\n"
)

// field names a plain field of a message, and is the Data of the part that was read from it. The
// Data of any other part is a pointer to the value that the part came from.
type field int

const (
	contentField field = iota + 1
	digestField
	reasoningField
)

// toWinnow converts a message. Eino's roles have the same names as Winnow's.
func toWinnow(m *schema.Message) winnow.Message {
	out := winnow.Message{Role: winnow.Role(m.Role), Data: m}
	if m.Role == schema.Tool {
		out.Parts = []winnow.Part{resultOf(m)}
		return out
	}
	out.Name = m.Name
	text, seal := cmp.Or(m.ReasoningContent, extra(m.Extra, claudeThinking)), extra(m.Extra, claudeSignature)
	if text != "" || seal != "" {
		out.Parts = append(out.Parts, winnow.Part{Kind: winnow.KindReasoning, Text: text, Signature: seal, Data: reasoningField})
	}
	out.Parts = append(out.Parts, contentOf(m)...)
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		part := winnow.Call(call.ID, call.Function.Name, call.Function.Arguments)
		part.Signature, part.Data = extra(call.Extra, geminiSignature), call
		out.Parts = append(out.Parts, part)
	}
	return out
}

// extra reads text from an Extra map. Binary data is returned in base64, which is what it becomes
// if the message is saved as JSON.
func extra(values map[string]any, key string) string {
	switch v := values[key].(type) {
	case string:
		return v
	case []byte:
		if utf8.Valid(v) {
			return string(v)
		}
		return base64.StdEncoding.EncodeToString(v)
	}
	return ""
}

// resultOf turns everything that a tool message holds into a single result.
func resultOf(m *schema.Message) winnow.Part {
	result := winnow.Part{Kind: winnow.KindResult, ID: m.ToolCallID, Data: m}
	var texts []string
	for _, part := range contentOf(m) {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
		result.Media = append(result.Media, part.Media...)
		// Tools that a search found can be called only while its result stays.
		result.Pinned = result.Pinned || part.Name == string(schema.ChatMessagePartTypeToolSearchResult)
	}
	result.Text = strings.Join(texts, "\n")
	return result
}

// contentOf returns what a model reads of a message. If the message has a list of parts, that is
// the list, and Content only repeats its text. Otherwise it is Content.
func contentOf(m *schema.Message) (parts []winnow.Part) {
	for i := range m.UserInputMultiContent {
		parts = append(parts, inputPart(&m.UserInputMultiContent[i]))
	}
	for i := range m.AssistantGenMultiContent {
		parts = append(parts, outputPart(&m.AssistantGenMultiContent[i]))
	}
	for i := range m.MultiContent {
		parts = append(parts, oldPart(&m.MultiContent[i]))
	}
	if len(parts) > 0 || m.Content == "" {
		return parts
	}
	digest := extra(m.Extra, digestKey)
	if text, ok := strings.CutSuffix(m.Content, digestGap+digest); ok && digest != "" {
		return []winnow.Part{textPart(text, "", contentField), textPart(digest, "", digestField)}
	}
	return []winnow.Part{textPart(m.Content, extra(m.Extra, geminiSignature), contentField)}
}

func inputPart(p *schema.MessageInputPart) winnow.Part {
	switch {
	case p.Type == schema.ChatMessagePartTypeText:
		return textPart(p.Text, "", p)
	case p.Image != nil:
		return mediaPart(p.Image.MessagePartCommon, p.Image.Detail, p)
	case p.Audio != nil:
		return mediaPart(p.Audio.MessagePartCommon, "", p)
	case p.Video != nil:
		return mediaPart(p.Video.MessagePartCommon, "", p)
	case p.File != nil:
		return mediaPart(p.File.MessagePartCommon, "", p)
	}
	return opaquePart(p.Type, p)
}

func outputPart(p *schema.MessageOutputPart) winnow.Part {
	switch {
	case p.Type == schema.ChatMessagePartTypeText:
		return textPart(p.Text, extra(p.Extra, geminiSignature), p)
	case p.Reasoning != nil:
		return winnow.Part{Kind: winnow.KindReasoning, Text: p.Reasoning.Text, Signature: p.Reasoning.Signature, Data: p}
	case p.Image != nil:
		return mediaPart(p.Image.MessagePartCommon, "", p)
	case p.Audio != nil:
		return mediaPart(p.Audio.MessagePartCommon, "", p)
	case p.Video != nil:
		return mediaPart(p.Video.MessagePartCommon, "", p)
	}
	return opaquePart(p.Type, p)
}

// oldListPart is an entry of MultiContent.
type oldListPart = schema.ChatMessagePart //nolint:staticcheck // It is deprecated, but Eino's models still send it.

func oldPart(p *oldListPart) winnow.Part {
	at := func(url, mime string) schema.MessagePartCommon {
		return schema.MessagePartCommon{URL: &url, MIMEType: mime}
	}
	switch {
	case p.Type == schema.ChatMessagePartTypeText:
		return textPart(p.Text, "", p)
	case p.ImageURL != nil:
		return mediaPart(at(cmp.Or(p.ImageURL.URL, p.ImageURL.URI), p.ImageURL.MIMEType), p.ImageURL.Detail, p)
	case p.AudioURL != nil:
		return mediaPart(at(cmp.Or(p.AudioURL.URL, p.AudioURL.URI), p.AudioURL.MIMEType), "", p)
	case p.VideoURL != nil:
		return mediaPart(at(cmp.Or(p.VideoURL.URL, p.VideoURL.URI), p.VideoURL.MIMEType), "", p)
	case p.FileURL != nil:
		return mediaPart(at(cmp.Or(p.FileURL.URL, p.FileURL.URI), p.FileURL.MIMEType), "", p)
	}
	return opaquePart(p.Type, p)
}

func textPart(text, signature string, source any) winnow.Part {
	return winnow.Part{Kind: winnow.KindText, Text: text, Signature: signature, Data: source}
}

func mediaPart(c schema.MessagePartCommon, detail schema.ImageURLDetail, source any) winnow.Part {
	media := winnow.Media{MIME: c.MIMEType, Data: value(c.Base64Data), URL: cmp.Or(value(c.URL), value(c.FileID)), Detail: string(detail)}
	if inline, ok := strings.CutPrefix(media.URL, "data:"); ok {
		if mime, data, ok := strings.Cut(inline, ";base64,"); ok {
			media.MIME, media.Data, media.URL = mime, data, ""
		}
	}
	return winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{media}, Data: source}
}

func opaquePart(kind schema.ChatMessagePartType, source any) winnow.Part {
	data, _ := json.Marshal(source) // The JSON is only counted, so a part that has none is still kept.
	return winnow.Part{Kind: winnow.KindOpaque, Name: string(kind), Text: string(data), Data: source}
}

func value(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
