package main

import (
	"context"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
)

func fantasyAgent(ctx context.Context, j job) (string, error) {
	provider, err := anthropic.New(
		anthropic.WithHTTPClient(j.client), // Winnow
		anthropic.WithBaseURL(j.url), anthropic.WithAPIKey(j.key),
	)
	if err != nil {
		return "", err
	}
	model, err := provider.LanguageModel(ctx, j.model)
	if err != nil {
		return "", err
	}
	read := fantasy.NewAgentTool(toolName, toolDescription,
		func(_ context.Context, input toolInput, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
			return fantasy.NewTextResponse(j.readFile(input.Path)), nil
		})
	agent := fantasy.NewAgent(model,
		fantasy.WithSystemPrompt(system), fantasy.WithTools(read), fantasy.WithMaxOutputTokens(maxOutput),
		fantasy.WithProviderOptions(anthropic.NewProviderOptions(&anthropic.ProviderOptions{Effort: new(anthropic.EffortHigh)})),
	)

	var result *fantasy.AgentResult
	if j.stream {
		result, err = agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: j.task})
	} else {
		result, err = agent.Generate(ctx, fantasy.AgentCall{Prompt: j.task})
	}
	if err != nil {
		return "", err
	}
	return result.Response.Content.Text(), nil
}
