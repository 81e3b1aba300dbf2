package history_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/tokens"
	"github.com/winnow/winnow/wire"
)

var metHeads = []winnow.Prompt{
	{}, {Model: "gpt-4"}, {Model: "gpt-5", Provider: winnow.OpenAIResponses}, {Model: "llama-4"},
	{Provider: winnow.Anthropic}, {Model: "claude-3-7-sonnet"}, {Provider: winnow.Gemini}, {Model: "gemini-2.5-pro"},
}

func TestMarginFollowsTheModelsName(t *testing.T) {
	text := strings.Repeat("the quick brown fox ", 250)
	margin := func(provider winnow.Provider, model string) float64 {
		m := winnow.NewMeter(winnow.Prompt{Provider: provider, Model: model}, nil)
		return float64(m.Text(text)) / float64(tokens.O200k().Count(text))
	}
	for model, want := range map[string]float64{
		"": 1, "gpt-4o": 1, "openai/o3-mini": 1, "GPT-5.4": 1, "gpt-3.5-turbo": 1, "gpt-7": 1.25, "kimi-k2": 1.25,
		"claude-sonnet-4-20250514": 1.22, "us.anthropic.claude-opus-4-6-v1": 1.22, "anthropic/claude-opus-4.7": 1.586,
		"claude-fable-5": 1.586, "claude-next": 1.586, "google/gemini-3-pro": 1.03,
	} {
		assert.InDelta(t, want, margin(winnow.OpenAIChat, model), 0.002, model)
		if model != "" {
			assert.InDelta(t, want, margin(winnow.Anthropic, model), 0.002, "%s in Anthropic's format", model)
			assert.InDelta(t, want, margin(winnow.BedrockConverse, model), 0.002, "%s on Bedrock", model)
		}
	}
	assert.InDelta(t, 1.586, margin(winnow.Anthropic, ""), 0.002)
	assert.InDelta(t, 1, margin(winnow.Gemini, "gpt-4o"), 0.002)
}

func TestGeminiCountsEachDigit(t *testing.T) {
	assert.GreaterOrEqual(t, winnow.NewMeter(winnow.Prompt{Provider: winnow.Gemini}, nil).Text(strings.Repeat("1234567890", 30)), 300)
}

func TestEveryMessageCountsAtLeastItsText(t *testing.T) {
	const text = "go test ./... failed in pkg_42\n"
	for _, head := range metHeads {
		m := winnow.NewMeter(head, nil)
		assert.Positive(t, m.Messages(winnow.Message{}), head)
		assert.Greater(t, m.Messages(winnow.User(text)), tokens.O200k().Count(text), head)
	}
}

func TestEncryptedReasoningCountsInPlaceOfItsSummary(t *testing.T) {
	m := winnow.NewMeter(winnow.Prompt{Provider: winnow.OpenAIResponses, Model: "gpt-5"}, nil)
	thought := winnow.Part{Kind: winnow.KindReasoning, Text: "Checking the tests", Signature: strings.Repeat("A", 900)}
	assert.Equal(t, m.Text(thought.Text), m.Part(thought), "an envelope alone holds no reasoning")
	thought.Signature = strings.Repeat("A", 5950)
	assert.Equal(t, 1000, m.Part(thought))
}

func TestOwnCounterGetsNoMarginAndCountsNoSignature(t *testing.T) {
	text, seal := strings.Repeat("line 12345\n", 100), strings.Repeat("A", 20_000)
	count := tokens.Cl100k().Count(text)
	for _, head := range metHeads {
		m := winnow.NewMeter(head, tokens.Cl100k())
		assert.Equal(t, count, m.Text(text), head)
		for _, kind := range []winnow.Kind{winnow.KindText, winnow.KindCall, winnow.KindResult, winnow.KindReasoning, winnow.KindOpaque} {
			framing := m.Messages(winnow.Message{Parts: []winnow.Part{{Kind: kind, Text: text, Signature: seal}}}) - count
			assert.True(t, framing >= 3 && framing <= 8, "%v %s: %d", head, kind, framing)
		}
	}
}

func TestOverheadCoversEveryStringOfTheHead(t *testing.T) {
	long := strings.Repeat("one more word ", 100)
	mark := `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	block := `{"type":"text","text":"Be brief",` + mark + `},`
	for name, c := range map[string]struct{ body, strings string }{
		"system blocks": {
			`{"model":"claude-opus-5","system":[` + strings.Repeat(block, 4) + `{"type":"text","text":"Go"}],"messages":[]}`,
			strings.Repeat("text\nBe brief\nephemeral\n1h\n", 4) + "text\nGo\n",
		},
		"examples": {
			`{"model":"claude-opus-5","tools":[{"name":"say","input_schema":{},"input_examples":[{"q":"` + long + `"}],` + mark + `}],"messages":[]}`,
			"say\n" + long + "\nephemeral\n1h\n",
		},
		"schema of a result": {
			`{"tools":[{"functionDeclarations":[{"name":"say","response":{"description":"` + long + `"}}]}],"contents":[]}`,
			"say\n" + long + "\n",
		},
		"nested description": {
			`{"model":"gpt-5","tools":[{"type":"function","name":"say","parameters":{"properties":{"q":{"items":{"anyOf":[{"description":"` + long + `"}]}}}}}],"input":[]}`,
			"function\nsay\n" + long + "\n",
		},
	} {
		b, err := wire.Decode([]byte(c.body), nil)
		require.NoError(t, err, name)
		assert.GreaterOrEqual(t, winnow.NewMeter(b.Prompt, tokens.O200k()).Overhead(), tokens.O200k().Count(c.strings)+3, name)
		if len(b.Prompt.Tools) > 0 {
			assert.Greater(t, winnow.NewMeter(b.Prompt, nil).Overhead(), tokens.O200k().Count(c.strings), name)
		}
	}
}

func TestAZeroMeterIsThatOfAnEmptyPrompt(t *testing.T) {
	want, message := winnow.NewMeter(winnow.Prompt{}, nil), winnow.User("the quick brown fox")
	image := winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png"}}}
	for _, m := range []*winnow.Meter{nil, {}} {
		assert.Equal(t, want.Overhead(), m.Overhead())
		assert.Equal(t, 4, m.Text("the quick brown fox"))
		assert.Equal(t, want.Part(image), m.Part(image))
		assert.Equal(t, want.Messages(message), m.Messages(message))
	}
}
