package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// A log of pi has a header, and then the nodes of a tree, of which the last ends the main thread. Its system
// messages each add, replace or remove sections of the prompt, and tools.

func isPi(v rawjson.Value) bool { return v.Get("type").Is("session") && v.Get("cwd").IsString() }

func readPi(log []record) *session {
	s := newSession("pi log", winnow.OpenAIChat)
	nodes, last := map[string]rawjson.Value{}, ""
	for _, r := range log {
		node, id := r.Value, cmp.Or(r.Get("id").Text(), fmt.Sprint("line ", r.line))
		// The first version has no links, and a damaged line breaks one.
		if parent := r.Get("parentId"); !r.Get("id").Present() || parent.Present() && !nodes[parent.Text()].Present() {
			node = parsed(r.Edit().SetText("parentId", last))
		}
		nodes[id], last = node, id
	}
	var messages []winnow.Message
	sections, tools := rawjson.New(), rawjson.New()
	for i, node := range branch(nodes, last, "parentId", &s.origin) {
		m := cmp.Or(node.Get("message"), node)
		next := winnow.Message{Role: winnow.RoleUser, Parts: partsOf(m.Get("content", "summary"))}
		switch kind := m.Get("role", "type").Text(); {
		case kind == "system":
			sections.SetOptional(fmt.Sprint(i), resultOf("", next.Parts).Parts[0].Text)
			for name, text := range m.Get("sections").Members() {
				sections.Set(name, text.Raw())
			}
			for tool := range m.Get("toolsRemoved").Elements() {
				tools.Delete(tool.Get("name").Text())
			}
			for tool := range m.Get("toolsAdded").Elements() {
				tools.Set(tool.Get("name").Text(), rawjson.New().SetText("type", "function").Set("function", tool.Canonical(nil)).String())
			}
			continue
		case m.Get("stopReason").Is("error") || m.Get("stopReason").Is("aborted"):
			s.origin.leftOut[failedReply]++
			continue
		case kind == "compaction" && len(messages) > 0:
			s.origin.leftOut[agentCompaction]++
			continue
		case kind == "assistant":
			next.Role = winnow.RoleAssistant
			s.models[m.Get("model").Text()]++
		case kind == "toolResult":
			next = resultOf(m.Get("toolCallId").Text(), next.Parts)
		case kind == "bashExecution" && !m.Get("excludeFromContext").IsTrue():
			next = winnow.User("Ran `" + m.Get("command").Text() + "`\n```\n" + m.Get("output").Text() + "\n```")
		}
		messages = append(messages, dated(timeOf(node.Get("timestamp")), next)...)
	}

	messages, head := s.withoutClosingReply(messages), rawjson.New()
	var prompt, schemas []string
	for _, text := range parsed(sections).Members() {
		prompt = append(prompt, text.Text())
	}
	for _, tool := range parsed(tools).Members() {
		schemas = append(schemas, tool.Raw())
	}
	if schemas != nil {
		head.Set("tools", rawjson.List(schemas...))
	}
	if prompt == nil {
		s.origin.lacks = []string{systemPrompt, toolSchemas}
	} else if len(messages) > 0 {
		messages = slices.Insert(messages, 0, winnow.System(strings.TrimSpace(strings.Join(prompt, "\n\n"))))
	}
	s.addMessages("", head, messages)
	return s
}
