package eino_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/eino"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
)

func task() *schema.Message { return schema.UserMessage("Survey the code.") }

// counting returns options that count compactions.
func counting(n *int) winnow.Options {
	return winnow.Options{AfterCompact: func(context.Context, winnow.Report) { *n++ }}
}

// watcher is a handler that notes the longest state, and can add a message to each call.
type watcher struct {
	adk.BaseChatModelAgentMiddleware
	longest  int
	reminder string
}

func (w *watcher) BeforeModelRewriteState(ctx context.Context, state *adk.ChatModelAgentState, _ *adk.ModelContext) (context.Context, *adk.ChatModelAgentState, error) {
	w.longest = max(w.longest, len(state.Messages))
	return ctx, state, nil
}

func (w *watcher) WrapModel(_ context.Context, inner model.BaseChatModel, _ *adk.ModelContext) (model.BaseChatModel, error) {
	if w.reminder == "" {
		return inner, nil
	}
	return chatFunc(func(ctx context.Context, input []*schema.Message, _ *model.Options) (*schema.Message, error) {
		return inner.Generate(ctx, append(slices.Clip(input), schema.UserMessage(w.reminder)))
	}), nil
}

func TestLongRunFitsAndItsStateStaysSmall(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, stream bool) {
		compactions, seen, first := 0, &watcher{}, task()
		r := &reader{folder: "a", steps: 200, limit: window, scale: 1}
		m := middleware(t, eino.Options{Model: "claude-opus-5-5", Conversation: counting(&compactions)})
		history, err := run(t.Context(), agent(t, "a", r.reply, using(seen, m)), stream, first)
		require.NoError(t, err)
		assert.Zero(t, r.refusals)
		assert.Len(t, history, 2+2*r.steps, "the events are whole")
		assert.Equal(t, task(), first)
		assert.Less(t, seen.longest, r.steps)

		rewrites := 0
		for i, request := range r.requests[1:] {
			assert.True(t, strings.HasPrefix(request[1].Content, first.Content))
			if !strings.HasPrefix(textOf(request), textOf(r.requests[i])) {
				rewrites++
				assert.NotContains(t, fmt.Sprint(request), "One more.", "thinking is stale after an edit")
				for _, message := range request {
					assert.NotContains(t, message.Extra, "_eino_claude_thinking_signature")
				}
			}
		}
		assert.Positive(t, compactions)
		assert.Equal(t, compactions, rewrites)
	})
}

func TestLearnsFromUsage(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, stream bool) {
		// This provider counts about twice the estimate.
		r := &reader{folder: "a", steps: 60, limit: window, scale: 2}
		var largest int
		opts := winnow.Options{AfterCompact: func(_ context.Context, r winnow.Report) { largest = max(largest, r.Before) }}
		_, err := run(t.Context(), agent(t, "a", r.reply, using(middleware(t, eino.Options{Reserve: 1500, Conversation: opts}))), stream, task())
		require.NoError(t, err)
		assert.Positive(t, largest)
		assert.Zero(t, r.refusals)
	})
}

func TestRecoversFromOverflowOnceAndRemembersTheLimit(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, stream bool) {
		r := &reader{folder: "a", steps: 60, limit: window / 2, scale: 1}
		history, err := run(t.Context(), agent(t, "a", r.reply, using(middleware(t, eino.Options{}))), stream, task())
		require.NoError(t, err)
		assert.Len(t, history, 2+2*r.steps)
		assert.Equal(t, 1, r.refusals)
	})
}

// quietError keeps the provider's message out of its text.
type quietError struct{}

func (quietError) Error() string   { return "400 Bad Request" }
func (quietError) RawJSON() string { return `{"code":"context_length_exceeded"}` }

func TestRetriesOnlyRefusalsAndOnlyAFewTimes(t *testing.T) {
	history, err := run(t.Context(), agent(t, "a", (&reader{folder: "a", steps: 12, limit: 1e6}).reply, nil), false, task())
	require.NoError(t, err)
	streamedAndNot(t, func(t *testing.T, stream bool) {
		for failure, retried := range map[error]bool{errors.New("Too many tokens, please wait"): false, quietError{}: true} {
			calls := 0
			failing := func(context.Context, []*schema.Message, *model.Options) (*schema.Message, error) {
				calls++
				return nil, failure
			}
			_, err := run(t.Context(), agent(t, "a", failing, using(middleware(t, eino.Options{}))), stream, append(history, task())...)
			require.ErrorIs(t, err, failure)
			assert.Equal(t, retried, calls > 1)
			assert.LessOrEqual(t, calls, 4)
		}
	})
}

func TestCountsToolsAndRefusesWhatCannotFit(t *testing.T) {
	wordy, err := utils.InferTool("wordy", strings.Repeat("word ", 2*window), func(context.Context, struct{}) (string, error) { return "", nil })
	require.NoError(t, err)
	r := &reader{limit: window}
	_, err = run(t.Context(), agent(t, "a", r.reply, using(middleware(t, eino.Options{})), wordy), false, task())
	assert.ErrorAs(t, err, new(*winnow.TooLargeError))
	assert.Empty(t, r.requests)
}

func TestAnEditForOneCallDoesNotBecomeTheState(t *testing.T) {
	r := &reader{folder: "a", steps: 60, limit: window, scale: 1}
	_, err := run(t.Context(), agent(t, "a", r.reply, using(&watcher{reminder: "Hurry up."}, middleware(t, eino.Options{}))), false, task())
	require.NoError(t, err)
	assert.Zero(t, r.refusals)
	assert.Equal(t, 1, strings.Count(textOf(r.last()), "Hurry up."))
}

// searching makes a reader search the archive for a text, and then answer with what it found.
func searching(r *reader, text string) *reader {
	r.then = func(input []*schema.Message) *schema.Message {
		if last := input[len(input)-1]; last.ToolCallID == "search" {
			return schema.AssistantMessage(last.Content, nil)
		}
		return calling("search", winnow.RecallTool().Name, fmt.Sprintf(`{"search":%q}`, text))
	}
	return r
}

var firstLine = regexp.MustCompile(`// (\w+)/\d+\.go`)

// folders lists the folders whose files a text quotes.
func folders(text string) (names []string) {
	for _, match := range firstLine.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Each run has an agent of its own, because the runs of one agent race inside the ADK.
func TestConcurrentRunsThroughOneMiddlewareRecallOnlyTheirOwn(t *testing.T) {
	shared := middleware(t, eino.Options{Recall: true})
	var runs sync.WaitGroup
	for i := range 8 {
		r := searching(&reader{folder: fmt.Sprint("run", i), steps: 50, limit: window, scale: 1}, "/1.go")
		a := agent(t, "a", r.reply, using(shared))
		runs.Go(func() {
			history, err := run(t.Context(), a, i%2 == 0, task())
			if assert.NoError(t, err) {
				assert.Equal(t, []string{r.folder}, folders(history[len(history)-1].Content))
				assert.Equal(t, []string{r.folder}, folders(textOf(slices.Concat(r.requests...))))
			}
		})
	}
	runs.Wait()
}

func TestSubAgentHasItsOwnConversation(t *testing.T) {
	saved := &store.Memory{}
	m := middleware(t, eino.Options{Recall: true, Conversation: winnow.Options{Store: saved}})
	child := searching(&reader{folder: "child", steps: 50, limit: window, scale: 1}, "/1.go")
	// The child's answer becomes part of the parent's history, so it must not quote what the child found.
	found := child.then
	child.then = func(input []*schema.Message) *schema.Message {
		reply := found(input)
		reply.Content = strings.ReplaceAll(reply.Content, "// child/", "")
		return reply
	}
	parent := &reader{folder: "parent", steps: 50, limit: window, scale: 1}
	search := searching(&reader{}, "/1.go").then
	parent.then = func(input []*schema.Message) *schema.Message {
		if len(child.requests) == 0 {
			return calling("delegate", "child", `{"request":"Survey the code."}`)
		}
		return search(input)
	}
	delegate := adk.NewAgentTool(t.Context(), agent(t, "child", child.reply, using(m)))
	_, err := run(eino.WithID(t.Context(), "chat"), agent(t, "parent", parent.reply, using(m), delegate), false, task())
	require.NoError(t, err)
	for _, r := range []*reader{parent, child} {
		assert.Equal(t, []string{r.folder}, folders(r.last()[len(r.last())-1].Content))
	}
	state, err := saved.Load(t.Context(), "chat/agent:parent")
	require.NoError(t, err)
	assert.NotEmpty(t, state)
}

func TestNextTurnWithAnIDExtendsTheLastRequest(t *testing.T) {
	opts := eino.Options{Conversation: winnow.Options{Store: &store.Memory{}}}
	ctx := eino.WithID(t.Context(), "chat")
	r := &reader{folder: "a", steps: 60, limit: window, scale: 1}
	history, err := run(ctx, agent(t, "a", r.reply, using(middleware(t, opts))), false, task())
	require.NoError(t, err)
	before := textOf(r.last())

	_, err = run(ctx, agent(t, "a", r.reply, using(middleware(t, opts))), false, append(history, schema.UserMessage("Thanks."))...)
	require.NoError(t, err)
	assert.Equal(t, before+"Done\nThanks.\n", textOf(r.last()))
}

func TestARemovedDetailComesBackAndStaysWithItsQuestion(t *testing.T) {
	const detail = "The depot weighed your parcel at 31 kilos."
	opts := eino.Options{Conversation: winnow.Options{Store: &store.Memory{}, AutoRecall: &winnow.AutoRecall{}}}
	history := []*schema.Message{task(), schema.AssistantMessage(detail, nil)}
	for order := range 400 {
		history = append(history, schema.UserMessage(fmt.Sprint("And order ", order, "?")),
			schema.AssistantMessage(fmt.Sprint("Order ", order, " is on time, and is fully paid for. It should reach you soon."), nil))
	}
	history = append(history, schema.UserMessage("What does the depot say that my parcel weighs?"))
	r := &reader{folder: "a", steps: 1, limit: 2 * window}
	_, err := run(eino.WithID(t.Context(), "chat"), agent(t, "a", r.reply, using(middleware(t, opts))), false, history...)
	require.NoError(t, err)

	require.Len(t, r.requests, 2)
	_, attached, _ := strings.Cut(textOf(r.requests[0]), "my parcel weighs?")
	assert.Contains(t, attached, detail)
	assert.True(t, strings.HasPrefix(textOf(r.last()), textOf(r.requests[0])))
	assert.NotContains(t, history[len(history)-1].Content, detail)
}

type checkpoints map[string][]byte

func (c checkpoints) Get(_ context.Context, id string) ([]byte, bool, error) {
	return c[id], c[id] != nil, nil
}

func (c checkpoints) Set(_ context.Context, id string, data []byte) error {
	c[id] = data
	return nil
}

func TestResumedRunKeepsItsDigestAndItsArchive(t *testing.T) {
	ask, err := utils.InferTool("ask", "Asks the user.", func(ctx context.Context, _ struct{}) (string, error) {
		if resumed, _, _ := tool.GetInterruptState[any](ctx); resumed {
			return "Yes", nil
		}
		return "", tool.Interrupt(ctx, "Go on?")
	})
	require.NoError(t, err)
	r := &reader{folder: "a", steps: 120, limit: window, scale: 1}
	search := searching(&reader{}, "/1.go").then
	r.then = func(input []*schema.Message) *schema.Message {
		if len(r.requests) == r.steps+1 {
			return calling("ask", "ask", "{}")
		}
		return search(input)
	}
	m := middleware(t, eino.Options{Recall: true, Conversation: winnow.Options{Store: &store.Memory{}}})
	ctx := eino.WithID(t.Context(), "chat")
	runner := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent(t, "a", r.reply, using(m), ask), CheckPointStore: checkpoints{}})
	_, err = drain(runner.Run(ctx, []*schema.Message{task()}, adk.WithCheckPointID("1")), nil)
	require.NoError(t, err)
	require.Len(t, r.requests, r.steps+1)
	before := r.last()
	require.NotEqual(t, task().Content, before[1].Content, "there is a digest")

	events, err := runner.Resume(ctx, "1")
	require.NoError(t, err)
	history, err := drain(events, nil)
	require.NoError(t, err)
	assert.Equal(t, textOf(before)+"\n{}\nYes\n", textOf(r.requests[r.steps+1]))
	assert.Equal(t, []string{"a"}, folders(history[len(history)-1].Content))
}

func TestRepairsACallThatWasNeverAnswered(t *testing.T) {
	for _, provider := range []winnow.Provider{winnow.OpenAIChat, winnow.Anthropic, winnow.Gemini} {
		r := &reader{folder: "a", steps: 2, limit: window}
		a := agent(t, "a", r.reply, using(middleware(t, eino.Options{Provider: provider})))
		_, err := run(t.Context(), a, false, task(), calling("lost", testkit.Tool, "{}"), schema.UserMessage("Go on."))
		require.NoError(t, err)
		var roles []schema.RoleType
		for _, m := range r.last() {
			roles = append(roles, m.Role)
		}
		assert.Equal(t, "[system user assistant tool user assistant tool assistant tool]", fmt.Sprint(roles), provider)
		assert.Equal(t, "lost", r.last()[3].ToolCallID)
	}
}

func TestTheWindowMayBeLeftToTheModel(t *testing.T) {
	var windows []int
	m, err := eino.New(eino.Options{Model: "gpt-4", Reserve: 500, Conversation: winnow.Options{
		AfterCompact: func(_ context.Context, report winnow.Report) { windows = append(windows, report.Window) },
	}})
	require.NoError(t, err)
	r := &reader{folder: "a", steps: 100, limit: 8192, scale: 1}
	_, err = run(t.Context(), agent(t, "a", r.reply, using(m)), false, task())
	require.NoError(t, err)
	assert.Zero(t, r.refusals)
	assert.Equal(t, []int{8192 - 500}, slices.Compact(windows))
}

func TestRefusesBadSettings(t *testing.T) {
	for want, opts := range map[string]eino.Options{
		"(?i)window": {Window: -1},
		"Reserve":    {Window: 1000, Reserve: 1000},
		"WithID":     {Window: 1000, Conversation: winnow.Options{ID: "all"}},
	} {
		_, err := eino.New(opts)
		require.Error(t, err)
		assert.Regexp(t, want, err.Error())
	}
	_, err := run(eino.WithID(t.Context(), "chat"), agent(t, "a", nil, using(middleware(t, eino.Options{}))), false, task())
	assert.ErrorContains(t, err, "needs Options.Conversation.Store")
}
