package main

import (
	"context"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
)

func einoAgent(ctx context.Context, j job) (string, error) {
	model, err := openai.NewChatModel(ctx, &openai.ChatModelConfig{
		BaseURL: j.url, APIKey: j.key, Model: j.model, MaxCompletionTokens: new(maxOutput),
	})
	if err != nil {
		return "", err
	}
	read, err := utils.InferTool(toolName, toolDescription, func(_ context.Context, input toolInput) (string, error) {
		return j.readFile(input.Path), nil
	})
	if err != nil {
		return "", err
	}
	agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Handlers: j.handlers, // Winnow
		Name:     "reader", Instruction: system, Model: model, MaxIterations: 1000,
		ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{read}}},
	})
	if err != nil {
		return "", err
	}

	var answer string
	events := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, EnableStreaming: j.stream}).Query(ctx, j.task)
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			return "", event.Err
		}
		message, _, err := adk.GetMessage(event)
		if err != nil {
			return "", err
		}
		if message != nil {
			answer = message.Content
		}
	}
	return answer, nil
}
