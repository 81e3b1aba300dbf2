package main

import (
	"context"
	"net/url"

	"github.com/ollama/ollama/api"
)

func ollamaChat(ctx context.Context, j job) (string, error) {
	address, err := url.Parse(j.url)
	if err != nil {
		return "", err
	}
	client := api.NewClient(address, j.client) // Winnow

	properties := api.NewToolPropertiesMap()
	properties.Set("path", api.ToolProperty{Type: api.PropertyType{"string"}})
	request := &api.ChatRequest{
		Model:    j.model,
		Stream:   &j.stream,
		Options:  map[string]any{"num_ctx": j.window, "num_predict": maxOutput},
		Messages: []api.Message{{Role: "system", Content: system}, {Role: "user", Content: j.task}},
		Tools: api.Tools{{Type: "function", Function: api.ToolFunction{
			Name: toolName, Description: toolDescription,
			Parameters: api.ToolFunctionParameters{Type: "object", Properties: properties, Required: []string{"path"}},
		}}},
	}
	for {
		reply := api.Message{Role: "assistant"}
		err := client.Chat(ctx, request, func(piece api.ChatResponse) error {
			reply.Thinking += piece.Message.Thinking
			reply.Content += piece.Message.Content
			reply.ToolCalls = append(reply.ToolCalls, piece.Message.ToolCalls...)
			return nil
		})
		if err != nil || len(reply.ToolCalls) == 0 {
			return reply.Content, err
		}
		request.Messages = append(request.Messages, reply)
		for _, call := range reply.ToolCalls {
			path, _ := call.Function.Arguments.ToMap()["path"].(string)
			request.Messages = append(request.Messages, api.Message{Role: "tool", ToolName: toolName, ToolCallID: call.ID, Content: j.readFile(path)})
		}
	}
}
