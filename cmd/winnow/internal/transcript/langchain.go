package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// LangChain saves a message flat, or under "data" beside its type, or as the arguments of its class's
// constructor. A file is a list of messages, or has records that each hold one, as a graph's state does.

func isLangChain(v rawjson.Value) bool {
	return slices.ContainsFunc(append(langChainList(v), v), func(m rawjson.Value) bool {
		// Other formats have the types "system" and "tool" too.
		kind, fields := langChainMessage(m)
		return (kind == "human" || kind == "ai") && fields.Get("content").Present()
	})
}

// langChainList returns the messages that a record holds, if it is not itself a message.
func langChainList(v rawjson.Value) []rawjson.Value {
	if !v.IsArray() {
		v = cmp.Or(v.Get("values", "kwargs"), v).Get("messages")
	}
	return slices.Collect(v.Elements())
}

// langChainMessage returns a message's type, such as "ai", and the object that has its fields.
func langChainMessage(m rawjson.Value) (kind string, fields rawjson.Value) {
	if kind = m.Get("type").Text(); kind == "constructor" {
		for name := range m.Get("id").Elements() {
			kind = name.Text()
		}
	}
	if fields = m.Get("kwargs", "data"); !fields.IsObject() {
		fields = m
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), "chunk"), "message"), fields
}

func readLangChain(log []record) *session {
	s := newSession("LangChain message list", winnow.OpenAIChat, toolSchemas)
	var bare []rawjson.Value
	for _, r := range log {
		if list := langChainList(r.Value); list != nil {
			s.addMessages("", rawjson.New(), langChainMessages(list, s))
		} else {
			bare = append(bare, r.Value)
		}
	}
	s.addMessages("", rawjson.New(), langChainMessages(bare, s))
	return s
}

func langChainMessages(list []rawjson.Value, s *session) (messages []winnow.Message) {
	for _, v := range list {
		kind, m := langChainMessage(v)
		parts, name, more := partsOf(m.Get("content")), m.Get("name").Text(), m.Get("additional_kwargs")
		switch role := m.Get("role").Text(); cmp.Or(role, kind) {
		case "system", "developer":
			messages = append(messages, winnow.Message{Role: winnow.RoleSystem, Parts: parts})
		case "ai", "assistant":
			s.models[m.Get("response_metadata").Get("model_name", "model").Text()]++
			// Early releases kept the calls only as OpenAI wrote them.
			calls := slices.AppendSeq(slices.Collect(m.Get("tool_calls").Elements()), m.Get("invalid_tool_calls").Elements())
			if calls == nil {
				calls = slices.Collect(more.Get("tool_calls", "function_call").Elements())
			}
			for _, c := range calls {
				f := cmp.Or(c.Get("function"), c)
				parts = append(parts, callOf(cmp.Or(c.Get("id").Text(), f.Get("name").Text()), f.Get("name").Text(), f.Get("args", "arguments")))
			}
			messages = append(messages, winnow.Message{Role: winnow.RoleAssistant, Name: name, Parts: parts})
		case "tool", "function":
			messages = append(messages, resultOf(cmp.Or(m.Get("tool_call_id").Text(), name), parts))
		case "human", "user":
			messages = append(messages, winnow.Message{Role: winnow.RoleUser, Name: name, Parts: parts})
		default:
			if role == "" {
				s.origin.leftOut[unknownMessage]++
			} else {
				messages = append(messages, winnow.Message{Role: winnow.RoleUser, Name: role, Parts: parts})
			}
		}
	}
	return messages
}
