package main

import (
	"context"
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

func anthropicMessages(ctx context.Context, j job) (string, error) {
	return anthropicLoop(ctx, j, anthropic.NewClient(
		option.WithHTTPClient(j.client), // Winnow
		option.WithBaseURL(j.url), option.WithAPIKey(j.key),
	))
}

// anthropicOnBedrock adds Winnow before the option that signs each request.
func anthropicOnBedrock(ctx context.Context, j job) (string, error) {
	options := []option.RequestOption{
		option.WithMiddleware(j.middleware...), // Winnow
		bedrock.WithConfig(j.aws),
	}
	if j.url != "" {
		options = append(options, option.WithBaseURL(j.url))
	}
	return anthropicLoop(ctx, j, anthropic.NewClient(options...))
}

func anthropicLoop(ctx context.Context, j job, client anthropic.Client) (string, error) {
	params := anthropic.MessageNewParams{
		Model:     j.model,
		MaxTokens: maxOutput,
		Thinking:  anthropic.ThinkingConfigParamUnion{OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{}},
		System:    []anthropic.TextBlockParam{{Text: system, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(j.task))},
		Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
			Name: toolName, Description: anthropic.String(toolDescription),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: toolProperties, Required: []string{"path"}},
		}}},
	}
	for {
		moveCacheMarks(params.Messages)
		reply, err := createMessage(ctx, &client, params, j.stream)
		if err != nil {
			return "", err
		}
		var answer string
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			answer += block.Text
			if block.Type == "tool_use" {
				var input toolInput
				if err := json.Unmarshal(block.Input, &input); err != nil {
					return "", err
				}
				results = append(results, anthropic.NewToolResultBlock(block.ID, j.readFile(input.Path), false))
			}
		}
		if len(results) == 0 {
			return answer, nil
		}
		params.Messages = append(params.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
	}
}

// moveCacheMarks marks the end of the last three user messages, and of no others.
func moveCacheMarks(messages []anthropic.MessageParam) {
	for i := 0; i < len(messages); i += 2 {
		var mark anthropic.CacheControlEphemeralParam
		if i >= len(messages)-5 {
			mark = anthropic.NewCacheControlEphemeralParam()
		}
		blocks := messages[i].OfUser.Content
		*blocks[len(blocks)-1].GetCacheControl() = mark
	}
}

func createMessage(ctx context.Context, client *anthropic.Client, params anthropic.MessageNewParams, streamed bool) (*anthropic.Message, error) {
	if !streamed {
		return client.Messages.New(ctx, params)
	}
	stream := client.Messages.NewStreaming(ctx, params)
	defer stream.Close()
	var reply anthropic.Message
	for stream.Next() {
		if err := reply.Accumulate(stream.Current()); err != nil {
			return nil, err
		}
	}
	return &reply, stream.Err()
}
