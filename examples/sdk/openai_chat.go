package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func openAIChat(ctx context.Context, j job) (string, error) {
	client := openai.NewClient(
		option.WithHTTPClient(j.client), // Winnow
		option.WithBaseURL(j.url), option.WithAPIKey(j.key),
	)
	params := openai.ChatCompletionNewParams{
		Model:               j.model,
		MaxCompletionTokens: openai.Int(maxOutput),
		Messages:            []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(j.task)},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: toolName, Description: openai.String(toolDescription), Parameters: toolSchema,
		})},
	}
	for {
		completion, err := complete(ctx, &client, params, j.stream)
		if err != nil {
			return "", err
		}
		if len(completion.Choices) == 0 {
			return "", errors.New("the reply has no choices")
		}
		reply := completion.Choices[0].Message
		if len(reply.ToolCalls) == 0 {
			return reply.Content, nil
		}
		params.Messages = append(params.Messages, reply.ToParam())
		for _, call := range reply.ToolCalls {
			var input toolInput
			if err := json.Unmarshal([]byte(call.Function.Arguments), &input); err != nil {
				return "", err
			}
			params.Messages = append(params.Messages, openai.ToolMessage(j.readFile(input.Path), call.ID))
		}
	}
}

func complete(ctx context.Context, client *openai.Client, params openai.ChatCompletionNewParams, streamed bool) (*openai.ChatCompletion, error) {
	if !streamed {
		return client.Chat.Completions.New(ctx, params)
	}
	// Without this a stream reports no usage, and Winnow has only its estimate to go by.
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.Chat.Completions.NewStreaming(ctx, params)
	defer stream.Close()
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	return &reply.ChatCompletion, stream.Err()
}
