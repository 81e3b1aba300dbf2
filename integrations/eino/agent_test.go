package eino_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/integrations/eino"
	"github.com/winnow/winnow/internal/testkit"
)

const window = 6000

// chatFunc is a chat model. Its streams report an error in place of their first chunk.
type chatFunc func(ctx context.Context, input []*schema.Message, opts *model.Options) (*schema.Message, error)

func (f chatFunc) Generate(ctx context.Context, input []*schema.Message, opts ...model.Option) (*schema.Message, error) {
	return f(ctx, input, model.GetCommonOptions(nil, opts...))
}

func (f chatFunc) Stream(ctx context.Context, input []*schema.Message, opts ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	reader, writer := schema.Pipe[*schema.Message](1)
	defer writer.Close()
	writer.Send(f.Generate(ctx, input, opts...))
	return reader, nil
}

// reader is a model that reads a file of its own folder at each step.
type reader struct {
	folder string
	steps  int
	// limit is the most tokens that it takes, and scale is its tokens to one of
	// the strict provider's. With no scale it reports no usage.
	limit, scale int
	// then, if set, makes the replies after the last step.
	then func(input []*schema.Message) *schema.Message

	requests [][]*schema.Message // those accepted
	refusals int
}

func textOf(messages []*schema.Message) string {
	var b strings.Builder
	for _, m := range messages {
		b.WriteString(m.ReasoningContent + m.Content + "\n")
		for _, c := range m.ToolCalls {
			b.WriteString(c.Function.Arguments + "\n")
		}
	}
	return b.String()
}

func calling(id, name, arguments string) *schema.Message {
	return schema.AssistantMessage("", []schema.ToolCall{{ID: id, Function: schema.FunctionCall{Name: name, Arguments: arguments}}})
}

func (r *reader) reply(_ context.Context, input []*schema.Message, _ *model.Options) (*schema.Message, error) {
	size := testkit.Count(textOf(input)) * max(r.scale, 1)
	if size > r.limit {
		r.refusals++
		return nil, fmt.Errorf("400 Bad Request: prompt is too long: %d tokens > %d maximum", size, r.limit)
	}
	r.requests = append(r.requests, input)
	step := len(r.requests)
	reply := schema.AssistantMessage("Done", nil)
	if step <= r.steps {
		reply = calling(fmt.Sprint("call", step), testkit.Tool, fmt.Sprintf(`{"path":"%s/%d.go"}`, r.folder, step))
		reply.ReasoningContent = "One more."
		reply.Extra = map[string]any{"_eino_claude_thinking": "One more.", "_eino_claude_thinking_signature": "seal"}
	} else if r.then != nil {
		reply = r.then(input)
	}
	if r.scale > 0 {
		reply.ResponseMeta = &schema.ResponseMeta{Usage: &schema.TokenUsage{PromptTokens: size}}
	}
	return reply, nil
}

func (r *reader) last() []*schema.Message { return r.requests[len(r.requests)-1] }

func middleware(t *testing.T, opts eino.Options) *eino.Middleware {
	t.Helper()
	opts.Window = window
	m, err := eino.New(opts)
	require.NoError(t, err)
	return m
}

// agent returns a real ADK agent that can read files, and has any other tools given.
func agent(t *testing.T, name string, chat chatFunc, handlers []adk.ChatModelAgentMiddleware, tools ...tool.BaseTool) adk.Agent {
	t.Helper()
	type input struct {
		Path string `json:"path"`
	}
	read, err := utils.InferTool(testkit.Tool, "Reads a file.", func(_ context.Context, in input) (string, error) {
		return testkit.ReadFile(in.Path), nil
	})
	require.NoError(t, err)
	a, err := adk.NewChatModelAgent(t.Context(), &adk.ChatModelAgentConfig{
		Name: name, Description: "Reads.", Instruction: "Be careful.", Model: chat, MaxIterations: 1000, Handlers: handlers,
		ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: append(tools, read)}},
	})
	require.NoError(t, err)
	return a
}

func using(handlers ...adk.ChatModelAgentMiddleware) []adk.ChatModelAgentMiddleware { return handlers }

// run returns the history with the messages that the agent emitted.
func run(ctx context.Context, a adk.Agent, stream bool, history ...*schema.Message) ([]*schema.Message, error) {
	return drain(adk.NewRunner(ctx, adk.RunnerConfig{Agent: a, EnableStreaming: stream}).Run(ctx, history), history)
}

func drain(events *adk.AsyncIterator[*adk.AgentEvent], history []*schema.Message) ([]*schema.Message, error) {
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			return history, event.Err
		}
		m, _, err := adk.GetMessage(event)
		if err != nil {
			return history, err
		}
		if m != nil {
			history = append(history, m)
		}
	}
	return history, nil
}

func streamedAndNot(t *testing.T, test func(t *testing.T, stream bool)) {
	for _, stream := range []bool{false, true} {
		t.Run(fmt.Sprint("stream=", stream), func(t *testing.T) { test(t, stream) })
	}
}
