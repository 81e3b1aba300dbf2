package transcript

import (
	"cmp"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ChatGPT's export has a record for each conversation, which maps ids to the nodes of a tree. A reply that
// was made again is a branch, and current_node ends the one that the user last saw.

func isChatGPT(v rawjson.Value) bool {
	for _, node := range v.Get("mapping").Members() {
		if node.Get("message").Get("author").Present() {
			return true
		}
	}
	return false
}

func readChatGPT(log []record) *session {
	s := newSession("ChatGPT export", winnow.OpenAIChat, systemPrompt, toolSchemas)
	for _, r := range log {
		nodes, last := map[string]rawjson.Value{}, ""
		for id, node := range r.Get("mapping").Members() {
			nodes[id], last = node, id
		}
		if current := r.Get("current_node").Text(); nodes[current].Present() {
			last = current
		}
		var messages []winnow.Message
		for _, node := range branch(nodes, last, "parent", &s.origin) {
			messages = appendChatGPT(messages, node.Get("id").Text(), node.Get("message"), s)
		}
		if s.model() == "" {
			s.models[r.Get("default_model_slug").Text()]++
		}
		s.addMessages(r.Get("title").Text(), rawjson.New(), messages)
	}
	return s
}

// appendChatGPT appends a message. A call is a reply that is addressed to a tool, which may answer it in any
// number of messages, or speak unasked. Each call is therefore given one result, which gathers them.
func appendChatGPT(messages []winnow.Message, id string, m rawjson.Value, s *session) []winnow.Message {
	content, role, at := m.Get("content"), winnow.Role(m.Get("author").Get("role").Text()), timeOf(m.Get("create_time"))
	var parts []winnow.Part
	for _, key := range []string{"parts", "text", "result", "user_profile", "user_instructions", "model_set_context"} {
		parts = append(parts, partsOf(content.Get(key))...)
	}
	call := func(tool, arguments string) []winnow.Message {
		return append(messages, dated(at, winnow.Assistant("", winnow.Call(id, tool, arguments)), resultOf(id, nil))...)
	}
	if role == winnow.RoleAssistant {
		s.models[m.Get("metadata").Get("model_slug").Text()]++
	}
	switch kind, to := content.Get("content_type"), cmp.Or(m.Get("recipient").Text(), "all"); {
	case kind.Is("thoughts") || kind.Is("reasoning_recap"):
		s.origin.leftOut[thoughtSummary]++
		return messages
	case len(parts) == 0:
		return messages
	case role == winnow.RoleAssistant && to != "all":
		return call(to, parts[0].Text)
	case role == winnow.RoleTool:
		if len(messages) == 0 || messages[len(messages)-1].Role != winnow.RoleTool {
			messages = call(cmp.Or(m.Get("author").Get("name").Text(), "tool"), "{}")
		}
		gather(&messages[len(messages)-1].Parts[0], parts)
		return messages
	case kind.Is("user_editable_context") || kind.Is("model_editable_context"):
		role = winnow.RoleSystem
	case role != winnow.RoleUser && role != winnow.RoleAssistant && role != winnow.RoleSystem:
		s.origin.leftOut[unknownMessage]++
		return messages
	}
	return append(messages, dated(at, winnow.Message{Role: role, Parts: parts})...)
}
