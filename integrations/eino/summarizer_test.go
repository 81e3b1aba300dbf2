package eino_test

import (
	"context"
	"io"
	"testing"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/eino"
	"github.com/winnow/winnow/internal/testkit"
)

func TestSummarizerSaysWhyAReplyIsUseless(t *testing.T) {
	ended := func(reason string) *schema.Message {
		return &schema.Message{Content: "So far", ReasoningContent: "Hm", ResponseMeta: &schema.ResponseMeta{FinishReason: reason}}
	}
	for reply, want := range map[*schema.Message]winnow.Summary{
		ended("stop"):            {Text: "So far"},
		ended("length"):          {Text: "So far", CutOff: true},
		ended("MAX_TOKENS"):      {Text: "So far", CutOff: true},
		calling("c", "ls", "{}"): {ToolCall: true},
	} {
		chat := chatFunc(func(_ context.Context, input []*schema.Message, opts *model.Options) (*schema.Message, error) {
			assert.Equal(t, []*schema.Message{schema.SystemMessage("S"), schema.UserMessage("U")}, input)
			assert.Equal(t, &model.Options{Tools: []*schema.ToolInfo{}, MaxTokens: new(50), Model: new("small")}, opts)
			return reply, nil
		})
		got, err := eino.Summarizer(chat, model.WithModel("small")).Summarize(t.Context(), winnow.SummaryRequest{System: "S", User: "U", MaxTokens: 50})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	failing := chatFunc(func(context.Context, []*schema.Message, *model.Options) (*schema.Message, error) {
		return nil, io.ErrUnexpectedEOF
	})
	_, err := eino.Summarizer(failing).Summarize(t.Context(), winnow.SummaryRequest{})
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestSummaryReachesTheAgentsModel(t *testing.T) {
	summarizer := eino.Summarizer(chatFunc(func(context.Context, []*schema.Message, *model.Options) (*schema.Message, error) {
		return schema.AssistantMessage(testkit.Summary, nil), nil
	}))
	m, err := eino.New(eino.Options{Window: 16_000, Conversation: winnow.Options{Summarizers: winnow.Summarizers{Main: summarizer}}})
	require.NoError(t, err)
	r := &reader{folder: "a", steps: 300, limit: 16_000, scale: 1}
	_, err = run(t.Context(), agent(t, "a", r.reply, using(m)), false, task())
	require.NoError(t, err)
	assert.Contains(t, r.last()[1].Content, testkit.Summary)
}
