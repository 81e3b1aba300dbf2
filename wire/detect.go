package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/winnow/winnow/internal/family"
	"github.com/winnow/winnow/internal/rawjson"
)

// shape is the set of formats of which a message shows a sure sign.
type shape uint8

const (
	chatShape shape = 1 << iota
	responsesShape
	anthropicShape
	geminiShape
	// cachedShape is a weak sign: gateways take cache_control in Chat bodies too.
	cachedShape
)

func shapeOf(m rawjson.Value) (s shape) {
	role, content := m.Get("role"), m.Get("content")
	switch {
	case role.Is("tool") || role.Is("function") || m.Get("tool_calls", "function_call", "reasoning_content").Present():
		return chatShape
	case !content.Present() && m.Get("parts").Present():
		return geminiShape
	case !role.Present() && m.Get("type").Present():
		return responsesShape
	}
	for b := range content.Elements() {
		switch b.Get("type").Text() {
		case "image_url", "file":
			s |= chatShape
		case "input_text", "output_text", "input_image", "input_file":
			s |= responsesShape
		case "tool_use", "tool_result", "redacted_thinking", "server_tool_use", "mcp_tool_use", "compaction", "container_upload":
			s |= anthropicShape
		case "thinking", "image", "document", "search_result":
			if b.Get("signature", "source").Present() {
				s |= anthropicShape
			}
		}
		if b.Get(cacheKey).Present() {
			s |= cachedShape
		}
	}
	return s
}

// detect tells the format by the list's key, and checks that the messages agree.
func detect(l *layout, model string) (*format, error) {
	var seen shape
	allowed := map[string]shape{"messages": chatShape | anthropicShape, "input": responsesShape, "contents": geminiShape}[l.list]
	for i, e := range l.entries {
		if e.shape&^(allowed|cachedShape) != 0 {
			return nil, fmt.Errorf("unknown format: message %d at byte %d has a shape that does not belong in %q", i, e.start, l.list)
		}
		seen |= e.shape
	}
	switch {
	case l.list == responses.list:
		return responses, nil
	case l.list == gemini.list:
		return gemini, nil
	case isAnthropic(l, seen, model):
		return anthropic, nil
	}
	return chat, nil
}

// isAnthropic tells apart the two formats that call their list "messages". The
// signs are tried from the surest down.
func isAnthropic(l *layout, seen shape, model string) bool {
	if seen&(chatShape|anthropicShape) != 0 {
		return seen&chatShape == 0
	}
	for tool := range l.fields.get("tools").Elements() {
		if tool.Get("function", "custom").Present() {
			return false
		}
		if tool.Get("name").Present() {
			return true
		}
	}
	if l.fields.get("system", "anthropic_version", "stop_sequences", "output_config", "mcp_servers", "context_management", "thread").Present() {
		return true
	}
	if l.fields.get("max_completion_tokens", "response_format", "stream_options", "reasoning_effort", "n", "stop", "seed").Present() {
		return false
	}
	if len(l.entries) > 0 {
		if role := l.entries[0].value.Get("role"); role.Is("system") || role.Is("developer") {
			return false
		}
	}
	// A gateway that speaks Chat names the vendor first, as in anthropic/claude-….
	if model = cmp.Or(l.fields.get("model").Text(), model); model != "" {
		return family.IsClaude(model) && !strings.Contains(model, "/")
	}
	return seen&cachedShape != 0
}
