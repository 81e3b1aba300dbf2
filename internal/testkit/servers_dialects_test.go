package testkit_test

import (
	"fmt"
	"maps"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
)

type jsonObject = map[string]any

const (
	system = "You survey code."
	task   = "Survey every file under internal, and change none of them."
	// limit is the most tokens that a request lets the model write.
	limit = 64
)

// dialect writes the requests of one API, as a harness with no knowledge of Winnow would. All of
// its content is in strings, wherever the API allows that.
type dialect struct {
	path, list string
	// head holds the fields of a body besides its model and its list. opening starts the list.
	head    jsonObject
	opening []jsonObject
	// step returns the entries for a call that reads a file, and for its result.
	step func(id, path, output string) []jsonObject
}

func say(role, text string) jsonObject { return jsonObject{"role": role, "content": text} }

var (
	schema    = jsonObject{"type": "object", "properties": jsonObject{"path": jsonObject{"type": "string"}}}
	chatTools = []jsonObject{{"type": "function", "function": jsonObject{"name": testkit.Tool, "description": "Reads a file.", "parameters": schema}}}
)

func arguments(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }

var dialects = map[winnow.Provider]dialect{
	winnow.OpenAIChat: {
		path: "/v1/chat/completions", list: "messages",
		head:    jsonObject{"max_tokens": limit, "tools": chatTools, "stream_options": jsonObject{"include_usage": true}},
		opening: []jsonObject{say("system", system), say("user", task)},
		step: func(id, path, output string) []jsonObject {
			call := jsonObject{"id": id, "type": "function", "function": jsonObject{"name": testkit.Tool, "arguments": arguments(path)}}
			return []jsonObject{{"role": "assistant", "content": "", "tool_calls": []jsonObject{call}}, {"role": "tool", "tool_call_id": id, "content": output}}
		},
	},
	winnow.OpenAIResponses: {
		path: "/v1/responses", list: "input",
		head: jsonObject{
			"max_output_tokens": limit, "instructions": system,
			"tools": []jsonObject{{"type": "function", "name": testkit.Tool, "description": "Reads a file.", "parameters": schema}},
		},
		opening: []jsonObject{say("user", task)},
		step: func(id, path, output string) []jsonObject {
			return []jsonObject{
				{"type": "function_call", "call_id": id, "name": testkit.Tool, "arguments": arguments(path)},
				{"type": "function_call_output", "call_id": id, "output": output},
			}
		},
	},
	winnow.Anthropic: {
		path: "/v1/messages", list: "messages",
		head:    jsonObject{"max_tokens": limit, "system": system, "tools": []jsonObject{{"name": testkit.Tool, "description": "Reads a file.", "input_schema": schema}}},
		opening: []jsonObject{say("user", task)},
		step: func(id, path, output string) []jsonObject {
			return []jsonObject{
				{"role": "assistant", "content": []jsonObject{{"type": "tool_use", "id": id, "name": testkit.Tool, "input": jsonObject{"path": path}}}},
				{"role": "user", "content": []jsonObject{{"type": "tool_result", "tool_use_id": id, "content": output}}},
			}
		},
	},
	winnow.Ollama: {
		path: "/api/chat", list: "messages",
		head:    jsonObject{"options": jsonObject{"num_predict": limit}, "tools": chatTools},
		opening: []jsonObject{say("system", system), say("user", task)},
		step: func(_, path, output string) []jsonObject {
			call := jsonObject{"function": jsonObject{"name": testkit.Tool, "arguments": jsonObject{"path": path}}}
			return []jsonObject{{"role": "assistant", "content": "", "tool_calls": []jsonObject{call}}, {"role": "tool", "tool_name": testkit.Tool, "content": output}}
		},
	},
}

func (d dialect) body(history []jsonObject, stream bool) jsonObject {
	body := jsonObject{"model": testkit.Model, "stream": stream, d.list: history}
	maps.Copy(body, d.head)
	return body
}
