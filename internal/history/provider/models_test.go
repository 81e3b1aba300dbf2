package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/llm"
)

func TestEveryFormOfANameFindsItsModel(t *testing.T) {
	for name, forms := range map[string][]string{
		"claude-sonnet-4-5": {
			"Claude-Sonnet-4-5", "claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5", "claude-sonnet-4-5@20250929",
			"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "bedrock/anthropic.claude-sonnet-4-5-20250929-v1:0",
			"arn:aws:bedrock:us-east-1:123:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
		},
		"claude-opus-4-6":            {"eu.anthropic.claude-opus-4-6-v1", "claude-opus-4-6@default"},
		"claude-3-5-sonnet-20241022": {"claude-3-5-sonnet-latest", "claude-3-5-sonnet-v2@20241022", "claude-3.5-sonnet"},
		"gpt-5":                      {"gpt-5-2025-08-07", "openai/gpt-5", "openrouter/openai/gpt-5"},
		"gpt-4.1-mini":               {"ft:gpt-4.1-mini-2025-04-14:acme::9xYz", "azure/gpt-4.1-mini"},
		"gemini-2.5-pro":             {"models/gemini-2.5-pro", "gemini-2.5-pro-preview-06-05", "publishers/google/models/gemini-2.5-pro"},
		"gemini-2.0-flash":           {"gemini-2.0-flash-001"},
	} {
		want, ok := ModelAt("", "", name)
		require.True(t, ok, name)
		for _, form := range forms {
			for _, host := range []string{"", "gateway.example"} {
				got, _ := ModelAt(llm.OpenAIChat, host, form)
				assert.Equal(t, want, got, "%s at %q", form, host)
			}
		}
	}
}

func TestLimitsDependOnWhoServesTheModel(t *testing.T) {
	for _, c := range []struct {
		format        llm.Provider
		host, name    string
		window, input int
	}{
		{llm.OpenAIResponses, "api.openai.com", "gpt-5", 400_000, 272_000},
		{llm.Gemini, "", "gemini-2.5-pro", 1_048_576 + 65_536, 1_048_576},
		{llm.OpenAIChat, "127.0.0.1", "gpt-4.1", 1_047_576, 1_047_576},
		{llm.OpenAIChat, "api.githubcopilot.com", "gpt-4.1", 128_000, 128_000},
		{llm.OpenAIChat, "api.openai.com", "gpt-4", 8192, 8192},
		{llm.OpenAIChat, "api.groq.com", "openai/gpt-oss-120b", 131_072, 131_072},
		{llm.BedrockConverse, "bedrock-runtime.us-east-1.amazonaws.com", "us.amazon.nova-pro-v1:0", 300_000, 300_000},

		{format: llm.OpenAIChat, host: "127.0.0.1", name: "gpt-4"},
		{format: llm.OpenAIChat, host: "127.0.0.1", name: "gpt-3.5-turbo"},
		{format: llm.OpenAIChat, host: "127.0.0.1", name: "glm-4.7"},
		{format: llm.OpenAIChat, host: "127.0.0.1", name: "openai/gpt-oss-120b"},
		{format: llm.Ollama, name: "claude-sonnet-4-5"},
		{format: llm.Ollama, host: "localhost", name: "gpt-4o"},
		{name: "gemma-4-31b-it"},
		{name: "gpt-4-1106-preview"},
		{name: "gpt-5-turbo"},
		{name: "claude-opus-9"},
		{name: "claude"},
		{name: "gpt-4o\ngpt-4o"},
		{name: "arn:aws:bedrock:us-east-1:123:application-inference-profile/abc"},
		{},
	} {
		m, ok := ModelAt(c.format, c.host, c.name)
		assert.Equal(t, []any{c.window > 0, c.window, c.input}, []any{ok, m.Window, m.Input}, "%s at %q", c.name, c.host)
	}
}

func TestEveryRowCanBeFound(t *testing.T) {
	for _, section := range strings.Split(models, "\n[")[1:] {
		host, rows, _ := strings.Cut(section, "]\n")
		for row := range strings.Lines(rows) {
			m, ok := ModelAt("", host, strings.Fields(row)[0])
			assert.True(t, ok && 0 < m.Input && m.Input <= m.Window, "%s: %s", host, row)
		}
	}
}
