package transcript

import (
	"cmp"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// A Gemini CLI log is one object with a list of messages or, in later releases, a
// header followed by a line for each change to that list. A reply holds its calls
// and their results. The command /chat save writes a bare history instead.

// geminiLog is the [Origin.Kind] of a Gemini CLI log.
const geminiLog = "Gemini CLI log"

func isGeminiCLI(v rawjson.Value) bool {
	if v.Get("sessionId").IsString() && v.Get("projectHash").IsString() {
		return true
	}
	for first := range v.Get("history").Elements() {
		return first.Get("parts").IsArray()
	}
	return false
}

func readGeminiCLI(log []record) *session {
	s := newSession(geminiLog, winnow.Gemini, systemPrompt, toolSchemas)
	s.subAgent = log[0].Get("kind").Is("subagent")
	b := geminiBuilder{session: s, has: map[string]bool{}}
	messages := geminiMessages(log, &s.origin)
	for i, m := range messages {
		answered := i+1 < len(messages) && isGeminiReply(messages[i+1])
		b.add(m, answered)
		b.turns.date(m)
	}
	list, times := b.turns.list("parts", &s.origin)
	s.add(request{body: rawjson.New().Set("contents", list).String(), times: times})
	return s
}

// geminiBuilder turns a session's messages into contents.
type geminiBuilder struct {
	*session
	turns turns
	// has identifies the calls of the latest reply, and their results. Later releases
	// record each twice: in the reply's list of calls, and as a part of a message.
	has map[string]bool
}

// add adds a message. Answered reports whether the next one is a reply.
func (b *geminiBuilder) add(m rawjson.Value, answered bool) {
	parts := geminiParts(m)
	if !isGeminiReply(m) {
		text := strings.TrimSpace(firstText(parts))
		if !answered && (strings.HasPrefix(text, "/") || strings.HasPrefix(text, "?")) {
			b.origin.leftOut[bookkeeping]++ // This is a command to the program itself.
			return
		}
		b.addParts(userRole, parts)
		return
	}
	b.has = map[string]bool{}
	b.models[m.Get("model").Text()]++
	b.origin.leftOut[thoughtSummary] += m.Get("thoughts").Len()
	b.addParts("model", parts)
	for call := range m.Get("toolCalls").Elements() {
		if !b.has[exchangeKey("call", call, "args")] {
			args := cmp.Or(call.Get("args").Raw(), "{}")
			b.turns.add("model", rawjson.New().Set("functionCall", exchange(call).Set("args", args).String()).String())
		}
	}
	for call := range m.Get("toolCalls").Elements() {
		b.addParts(userRole, resultParts(call))
	}
}

func (b *geminiBuilder) addParts(role string, parts []rawjson.Value) {
	for _, part := range parts {
		call, result := part.Get("functionCall"), part.Get("functionResponse")
		switch {
		case part.Get("thought").IsTrue():
			b.origin.leftOut[thoughtSummary]++
		case result.Present():
			if key := exchangeKey("result", result, "response"); !b.has[key] {
				b.turns.addResult(part.Raw())
				b.has[key] = true
			}
		default:
			if call.Present() {
				b.has[exchangeKey("call", call, "args")] = true
			}
			b.turns.add(role, part.Raw())
		}
	}
}

// exchangeKey identifies a call or a result by its id or, if it has none, by its
// name and the member that holds its content.
func exchangeKey(kind string, v rawjson.Value, content string) string {
	if id := v.Get("id").Text(); id != "" {
		return kind + " " + id
	}
	return kind + " " + v.Get("name").Text() + v.Get(content).Canonical(nil)
}

// exchange starts the object for a recorded call, or for its result.
func exchange(call rawjson.Value) *rawjson.Object {
	return rawjson.New().SetOptional("id", call.Get("id").Text()).SetText("name", call.Get("name").Text())
}

// resultParts returns the parts that answered a recorded call.
func resultParts(call rawjson.Value) []rawjson.Value {
	result := call.Get("result")
	if result.IsString() {
		response := exchange(call).Set("response", rawjson.New().Set("output", result.Raw()).String())
		result = parsed(rawjson.New().Set("functionResponse", response.String()))
	}
	return asParts(result)
}

func isGeminiReply(m rawjson.Value) bool {
	return m.Get("type").Is("gemini") || m.Get("role").Is("model")
}

func geminiParts(m rawjson.Value) []rawjson.Value { return asParts(m.Get("content", "parts")) }

// asParts returns the parts in content, which is a string, a part, or a list of either.
func asParts(content rawjson.Value) (parts []rawjson.Value) {
	for _, v := range oneOrMany(content) {
		if v.IsString() {
			v = parsed(rawjson.New().Set("text", v.Raw()))
		}
		if v.IsObject() && !v.Get("text").Is("") {
			parts = append(parts, v)
		}
	}
	return parts
}

func firstText(parts []rawjson.Value) string {
	if len(parts) == 0 {
		return ""
	}
	return parts[0].Get("text").Text()
}
