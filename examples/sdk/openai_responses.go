package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
)

func openAIResponses(ctx context.Context, j job) (string, error) {
	client := openai.NewClient(
		option.WithHTTPClient(j.client), // Winnow
		option.WithBaseURL(j.url), option.WithAPIKey(j.key),
	)
	params := responses.ResponseNewParams{
		Model:           j.model,
		MaxOutputTokens: openai.Int(maxOutput),
		Instructions:    openai.String(system),
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: toolName, Description: openai.String(toolDescription), Parameters: toolSchema,
		}}},
		// Winnow can compact only a history that the client holds.
		Store:   openai.Bool(false),
		Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
	}
	history := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(j.task, responses.EasyInputMessageRoleUser)}
	for {
		params.Input.OfInputItemList = history
		reply, err := respond(ctx, &client, params, j.stream)
		if err != nil {
			return "", err
		}
		var outputs responses.ResponseInputParam
		for _, item := range reply.Output {
			history = append(history, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
			if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
				var input toolInput
				if err := json.Unmarshal([]byte(call.Arguments), &input); err != nil {
					return "", err
				}
				output := responses.ResponseInputItemParamOfFunctionCallOutput(j.readFile(input.Path))
				output.OfFunctionCallOutput.CallID = openai.String(call.CallID)
				outputs = append(outputs, output)
			}
		}
		if len(outputs) == 0 {
			return reply.OutputText(), nil
		}
		history = append(history, outputs...)
	}
}

func respond(ctx context.Context, client *openai.Client, params responses.ResponseNewParams, streamed bool) (*responses.Response, error) {
	if !streamed {
		return client.Responses.New(ctx, params)
	}
	stream := client.Responses.NewStreaming(ctx, params)
	defer stream.Close()
	for stream.Next() {
		if event := stream.Current(); event.Type == "response.completed" {
			return &event.Response, nil
		}
	}
	return nil, cmp.Or(stream.Err(), errors.New("the response did not complete"))
}
