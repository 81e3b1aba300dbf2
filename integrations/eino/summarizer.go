package eino

import (
	"context"
	"slices"
	"strings"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
)

// cutOff lists the finish reasons of a reply that ended early, in lower case.
var cutOff = []string{
	"length", "content_filter", // OpenAI
	"max_tokens", "model_context_window_exceeded", "refusal", // Anthropic
	"safety", "recitation", // Gemini, which has max_tokens too
}

// Summarizer adapts a chat model for [winnow.Summarizers]. The model is called with no tools, and
// with a limit on its output. Any options that are given here override those two settings.
func Summarizer(chat model.BaseChatModel, opts ...model.Option) winnow.Summarizer {
	return winnow.SummarizerFunc(func(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
		messages := []*schema.Message{schema.SystemMessage(req.System), schema.UserMessage(req.User)}
		defaults := []model.Option{model.WithTools(nil), model.WithMaxTokens(req.MaxTokens)}
		reply, err := chat.Generate(ctx, messages, append(defaults, opts...)...)
		if err != nil || reply == nil {
			return winnow.Summary{}, err
		}
		summary := winnow.Summary{ToolCall: len(reply.ToolCalls) > 0}
		for _, part := range contentOf(reply) {
			if part.Kind == winnow.KindText {
				summary.Text += part.Text
			}
		}
		if reply.ResponseMeta != nil {
			summary.CutOff = slices.Contains(cutOff, strings.ToLower(reply.ResponseMeta.FinishReason))
		}
		return summary, nil
	})
}
