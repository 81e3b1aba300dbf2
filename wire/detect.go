package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
)

// shape is a set of signs, each of which points to the format of a message.
type shape uint16

const (
	// These are sure signs.
	chatShape shape = 1 << iota
	responsesShape
	anthropicShape
	geminiShape
	bedrockShape

	// ollamaShape marks a member that only Ollama defines, such as images. A Chat server would
	// ignore it, so it counts only if nothing says that Ollama would refuse the body.
	ollamaShape
	// unlikeOllama marks what Ollama refuses: a list for content, or a string for arguments.
	unlikeOllama
	// cachedShape marks cache_control, which gateways also take in Chat bodies.
	cachedShape

	weakShapes = ollamaShape | unlikeOllama | cachedShape
)

func shapeOf(m rawjson.Value) shape {
	s := ollamaSigns(m)
	role, content := m.Get("role"), m.Get("content")
	switch {
	case role.Is("tool") || role.Is("function") || m.Get("tool_calls", "function_call", "reasoning_content").Present():
		return s | chatShape
	case !content.Present() && m.Get("parts").Present():
		return geminiShape
	case !role.Present() && m.Get("type").Present():
		return responsesShape
	}
	for b := range content.Elements() {
		if s |= blockShape(b); b.Get(cacheKey).Present() {
			s |= cachedShape
		}
	}
	return s
}

func blockShape(b rawjson.Value) shape {
	switch b.Get("type").Text() {
	case "":
		if b.Get("text", "toolUse", "toolResult", "image", "document", "reasoningContent").Present() {
			return bedrockShape
		}
	case "image_url", "file":
		return chatShape
	case "input_text", "output_text", "input_image", "input_file":
		return responsesShape
	case "tool_use", "tool_result", "redacted_thinking", "server_tool_use", "mcp_tool_use", "compaction", "container_upload":
		return anthropicShape
	case "thinking", "image", "document", "search_result":
		if b.Get("signature", "source").Present() {
			return anthropicShape
		}
	}
	return 0
}

func ollamaSigns(m rawjson.Value) (s shape) {
	if m.Get(contentKey).IsArray() {
		return unlikeOllama
	}
	if m.Get(imagesKey).IsArray() || m.Get(thinkingKey, "tool_name").IsString() {
		s = ollamaShape
	}
	for call := range m.Get(callsKey).Elements() {
		if call.Get("function").Get("arguments").IsString() {
			return unlikeOllama
		}
		if call.Get("function").Present() && !call.Get("type").Present() {
			s = ollamaShape
		}
	}
	return s
}

// detect tells the format by the key of the list, and checks that the messages agree with it.
func detect(l *layout, model string) (*format, error) {
	var seen shape
	allowed := weakShapes | bedrockShape | map[string]shape{"messages": chatShape | anthropicShape, "input": responsesShape, "contents": geminiShape}[l.list]
	for i, e := range l.entries {
		if e.shape&^allowed != 0 {
			return nil, fmt.Errorf("unknown format: message %d at byte %d has a shape that does not belong in %q", i, l.from+int(e.start), l.list)
		}
		seen |= e.shape
	}
	switch {
	case l.list == responses.list:
		return responses, nil
	case l.list == gemini.list:
		return gemini, nil
	case seen&(chatShape|anthropicShape) == 0 && (seen&bedrockShape != 0 || l.fields.get("inferenceConfig", "toolConfig", "modelId").Present()):
		return bedrock, nil
	case isOllama(l, seen):
		return ollama, nil
	case isAnthropic(l, seen, model):
		return anthropic, nil
	}
	return chat, nil
}

// isOllama reports whether a body has something that only Ollama reads, and nothing that shows
// it to be meant for one of Ollama's compatible endpoints.
func isOllama(l *layout, seen shape) bool {
	if seen&unlikeOllama != 0 || l.fields.get("max_tokens", "max_completion_tokens", "stream_options", "response_format").Present() {
		return false
	}
	return seen&ollamaShape != 0 || l.fields.get("options", "keep_alive", "think", "format").Present()
}

// isAnthropic tells Anthropic's format from Chat Completions. It tries the surest signs first.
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
	if l.fields.get("system", "anthropic_version", "stop_sequences", "output_config", "mcp_servers", "context_management", "compaction", "thread").Present() {
		return true
	}
	if l.fields.get("max_completion_tokens", "response_format", "stream_options", "reasoning_effort", "n", "stop", "seed").Present() {
		return false
	}
	if len(l.entries) > 0 {
		if role := l.items[0].value.Get("role"); role.Is("system") || role.Is("developer") {
			return false
		}
	}
	// A gateway that speaks Chat names the vendor first, as in anthropic/claude-….
	if model = cmp.Or(l.fields.get("model").Text(), model); model != "" {
		return provider.IsClaude(model) && !strings.Contains(model, "/")
	}
	return seen&cachedShape != 0
}
