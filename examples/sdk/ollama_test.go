package main

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

func TestOllamasOwnClientWithARealServer(t *testing.T) {
	server := testkit.Ollama(t, testkit.Brief)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	request := &api.ChatRequest{
		Model: testkit.Model, Options: map[string]any{"num_ctx": testkit.Window}, Messages: []api.Message{{Role: "user", Content: task}},
	}
	for i := range 60 {
		path, arguments := fmt.Sprintf("internal/part%d.go", i), api.NewToolCallFunctionArguments()
		arguments.Set("path", path)
		call := api.ToolCall{Function: api.ToolCallFunction{Name: toolName, Arguments: arguments}}
		request.Messages = append(request.Messages,
			api.Message{Role: "assistant", ToolCalls: []api.ToolCall{call}}, api.Message{Role: "tool", ToolName: toolName, Content: testkit.ReadFile(path)})
	}
	prompt := func(client *api.Client) string {
		var reply string
		require.NoError(t, client.Chat(t.Context(), request, func(piece api.ChatResponse) error {
			reply += piece.Message.Content
			return nil
		}))
		assert.Equal(t, testkit.Reply, reply)
		return server.Prompt(t)
	}

	assert.NotContains(t, prompt(api.NewClient(address, http.DefaultClient)), task, "Ollama should cut the task, and say nothing")
	assert.Contains(t, prompt(api.NewClient(address, newTransport(t, transport.Options{}).Client())), task+"\n\n<context-digest>")
}
