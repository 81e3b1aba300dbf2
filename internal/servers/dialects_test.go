package servers_test

import (
	"fmt"
	"maps"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/servers"
	"github.com/winnow/winnow/internal/strict"
)

type object = map[string]any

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
	head    object
	opening []object
	// step returns the entries for a call that reads a file, and for its result.
	step func(id, path, output string) []object
}

func say(role, text string) object { return object{"role": role, "content": text} }

var (
	schema    = object{"type": "object", "properties": object{"path": object{"type": "string"}}}
	chatTools = []object{{"type": "function", "function": object{"name": strict.Tool, "description": "Reads a file.", "parameters": schema}}}
)

func arguments(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }

var dialects = map[winnow.Provider]dialect{
	winnow.OpenAIChat: {
		path: "/v1/chat/completions", list: "messages",
		head:    object{"max_tokens": limit, "tools": chatTools, "stream_options": object{"include_usage": true}},
		opening: []object{say("system", system), say("user", task)},
		step: func(id, path, output string) []object {
			call := object{"id": id, "type": "function", "function": object{"name": strict.Tool, "arguments": arguments(path)}}
			return []object{{"role": "assistant", "content": "", "tool_calls": []object{call}}, {"role": "tool", "tool_call_id": id, "content": output}}
		},
	},
	winnow.OpenAIResponses: {
		path: "/v1/responses", list: "input",
		head: object{
			"max_output_tokens": limit, "instructions": system,
			"tools": []object{{"type": "function", "name": strict.Tool, "description": "Reads a file.", "parameters": schema}},
		},
		opening: []object{say("user", task)},
		step: func(id, path, output string) []object {
			return []object{
				{"type": "function_call", "call_id": id, "name": strict.Tool, "arguments": arguments(path)},
				{"type": "function_call_output", "call_id": id, "output": output},
			}
		},
	},
	winnow.Anthropic: {
		path: "/v1/messages", list: "messages",
		head:    object{"max_tokens": limit, "system": system, "tools": []object{{"name": strict.Tool, "description": "Reads a file.", "input_schema": schema}}},
		opening: []object{say("user", task)},
		step: func(id, path, output string) []object {
			return []object{
				{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": strict.Tool, "input": object{"path": path}}}},
				{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": output}}},
			}
		},
	},
	winnow.Ollama: {
		path: "/api/chat", list: "messages",
		head:    object{"options": object{"num_predict": limit}, "tools": chatTools},
		opening: []object{say("system", system), say("user", task)},
		step: func(_, path, output string) []object {
			call := object{"function": object{"name": strict.Tool, "arguments": object{"path": path}}}
			return []object{{"role": "assistant", "content": "", "tool_calls": []object{call}}, {"role": "tool", "tool_name": strict.Tool, "content": output}}
		},
	},
}

func (d dialect) body(history []object, stream bool) object {
	body := object{"model": servers.Model, "stream": stream, d.list: history}
	maps.Copy(body, d.head)
	return body
}
