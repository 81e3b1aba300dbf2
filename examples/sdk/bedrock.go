package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
)

func bedrockConverse(ctx context.Context, j job) (string, error) {
	client := bedrockruntime.NewFromConfig(j.aws, j.awsOptions...) // Winnow
	input := bedrockruntime.ConverseInput{
		ModelId:         &j.model,
		InferenceConfig: &types.InferenceConfiguration{MaxTokens: aws.Int32(maxOutput)},
		System:          []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: system}},
		ToolConfig: &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
			Name: aws.String(toolName), Description: aws.String(toolDescription),
			InputSchema: &types.ToolInputSchemaMemberJson{Value: document.NewLazyDocument(toolSchema)},
		}}}},
		AdditionalModelRequestFields: document.NewLazyDocument(map[string]any{"thinking": map[string]any{"type": "adaptive"}}),
	}
	var history []types.Message
	newest := []types.ContentBlock{&types.ContentBlockMemberText{Value: j.task}}
	for {
		// Only the newest message ends in a cache point.
		point := &types.ContentBlockMemberCachePoint{Value: types.CachePointBlock{Type: types.CachePointTypeDefault}}
		input.Messages = append(slices.Clip(history), types.Message{Role: "user", Content: append(slices.Clip(newest), point)})
		reply, err := converse(ctx, client, &input, j.stream)
		if err != nil {
			return "", err
		}
		history = append(history, types.Message{Role: "user", Content: newest}, types.Message{Role: "assistant", Content: reply})
		newest = nil
		var answer string
		for _, block := range reply {
			switch block := block.(type) {
			case *types.ContentBlockMemberText:
				answer += block.Value
			case *types.ContentBlockMemberToolUse:
				var arguments toolInput
				if err := decodeDocument(block.Value.Input, &arguments); err != nil {
					return "", err
				}
				newest = append(newest, &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
					ToolUseId: block.Value.ToolUseId,
					Content:   []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: j.readFile(arguments.Path)}},
				}})
			}
		}
		if newest == nil {
			return answer, nil
		}
	}
}

func decodeDocument(d document.Interface, into *toolInput) error {
	data, err := d.MarshalSmithyDocument()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func converse(ctx context.Context, client *bedrockruntime.Client, in *bedrockruntime.ConverseInput, streamed bool) ([]types.ContentBlock, error) {
	if streamed {
		return converseStream(ctx, client, in)
	}
	out, err := client.Converse(ctx, in)
	if err != nil {
		return nil, err
	}
	if reply, ok := out.Output.(*types.ConverseOutputMemberMessage); ok {
		return reply.Value.Content, nil
	}
	return nil, nil
}

func converseStream(ctx context.Context, client *bedrockruntime.Client, in *bedrockruntime.ConverseInput) (reply []types.ContentBlock, err error) {
	out, err := client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{
		ModelId: in.ModelId, InferenceConfig: in.InferenceConfig, System: in.System, ToolConfig: in.ToolConfig,
		AdditionalModelRequestFields: in.AdditionalModelRequestFields, Messages: in.Messages,
	})
	if err != nil {
		return nil, err
	}
	stream := out.GetStream()
	defer stream.Close()
	var current partialBlock
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			current.use, _ = event.Value.Start.(*types.ContentBlockStartMemberToolUse)
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			current.add(event.Value.Delta)
		case *types.ConverseStreamOutputMemberContentBlockStop:
			reply, current = append(reply, current.whole()), partialBlock{}
		}
	}
	return reply, stream.Err()
}

// partialBlock collects the pieces of one block of a streamed reply.
type partialBlock struct {
	use             *types.ContentBlockStartMemberToolUse
	text, signature string
}

func (b *partialBlock) add(delta types.ContentBlockDelta) {
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		b.text += delta.Value
	case *types.ContentBlockDeltaMemberToolUse:
		b.text += aws.ToString(delta.Value.Input)
	case *types.ContentBlockDeltaMemberReasoningContent:
		switch piece := delta.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			b.text += piece.Value
		case *types.ReasoningContentBlockDeltaMemberSignature:
			b.signature += piece.Value
		}
	}
}

func (b partialBlock) whole() types.ContentBlock {
	switch {
	case b.use != nil:
		arguments := map[string]any{}
		_ = json.Unmarshal([]byte(b.text), &arguments) // A call with no arguments has no text.
		use := types.ToolUseBlock{ToolUseId: b.use.Value.ToolUseId, Name: b.use.Value.Name, Input: document.NewLazyDocument(arguments)}
		return &types.ContentBlockMemberToolUse{Value: use}
	case b.signature != "":
		thought := types.ReasoningTextBlock{Text: &b.text, Signature: &b.signature}
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{Value: thought}}
	}
	return &types.ContentBlockMemberText{Value: b.text}
}
