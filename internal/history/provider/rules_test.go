package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestWhetherThinkingOutlivesACompactionDependsOnTheModel(t *testing.T) {
	history := []winnow.Message{winnow.User("Count the crates.")}
	for i := range 30 {
		id := fmt.Sprint("t", i)
		thought := winnow.Part{Kind: winnow.KindReasoning, Text: "On to " + id, Signature: "seal-" + id}
		result := winnow.Part{Kind: winnow.KindResult, ID: id, Text: strings.Repeat("pears and plums in "+id+"\n", 40)}
		history = append(history, winnow.Assistant("", thought, winnow.Call(id, "count", "{}")),
			winnow.Message{Role: winnow.RoleUser, Parts: []winnow.Part{result}})
	}
	const profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
	for _, c := range []struct {
		provider winnow.Provider
		model    string
		kept     bool
	}{
		{winnow.Anthropic, "deepseek-v4-pro", true},
		{winnow.Anthropic, "kimi-k2", true},
		{winnow.Anthropic, "Qwen3-27B-Claude-5-Opus-Distilled", true},
		{winnow.Anthropic, "claude-sonnet-4-5", true},
		{winnow.Anthropic, "sonnet-4.5", true},
		{winnow.Anthropic, "claude-opus-4-8", true},
		{winnow.Anthropic, "claude-fable-5", true},
		{winnow.Anthropic, "claude-fable-5-1", false},
		{winnow.Anthropic, "claude-opus-5-5", false},
		{winnow.Anthropic, "opus", false},
		{winnow.Anthropic, "", false},
		{winnow.Anthropic, profile, false},
		{winnow.BedrockConverse, profile, true},
		{winnow.BedrockConverse, "us.deepseek.r1-v1:0", true},
		{winnow.BedrockConverse, "us.anthropic.claude-opus-5-5-v1:0", false},
		{winnow.OpenAIChat, "anthropic/claude-opus-5.5", false},
		{winnow.Ollama, "my-claude", true},
	} {
		conversation, err := winnow.New(4000, strategies.Staged{}, nil)
		require.NoError(t, err)
		res, err := conversation.Fit(t.Context(), winnow.Prompt{Provider: c.provider, Model: c.model, Messages: history})
		require.NoError(t, err)
		require.Equal(t, winnow.Compacted, res.Report.Decision)
		for _, m := range res.Messages {
			if m.Role == winnow.RoleAssistant {
				thinks := slices.ContainsFunc(m.Parts, func(p winnow.Part) bool { return p.Kind == winnow.KindReasoning })
				assert.Equal(t, c.kept, thinks, "%s %s", c.provider, c.model)
			}
		}
	}
}
