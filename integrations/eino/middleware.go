// Package eino keeps an agent of Eino's ADK inside its context window. Its
// [Middleware] takes the place of the ADK's reduction and summarization
// middlewares, and works with any chat model.
//
// The middleware serves agents whose messages are [schema.Message]. For an agent that uses
// [schema.AgenticMessage], give its model the HTTP client of Winnow's transport package instead.
package eino

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// Options configure a [Middleware]. Give at least Window or Model.
type Options struct {
	// Window is the model's context window, in tokens. Zero means that of Model, as for [winnow.New].
	Window int
	// Reserve is the number of tokens to leave free for the reply. A call's
	// [model.WithMaxTokens] overrides it.
	Reserve int
	// Provider and Model decide how tokens are estimated, what the prompt cache is taken to cost,
	// and what becomes of reasoning. If the model is a Claude, be sure to name it. Otherwise its
	// thinking may be refused once after each compaction. A call's [model.WithModel] overrides
	// Model.
	Provider winnow.Provider
	Model    string
	// Strategy is how to compact. If it is nil, [strategies.Staged] is used.
	Strategy winnow.Compactor
	// Recall gives the agent a tool that reads back what compaction removed.
	Recall bool
	// Conversation holds the other settings. Its ID must be empty. Its Store is used only by the
	// runs that have been given an id with [WithID].
	Conversation winnow.Options
}

// Middleware makes the messages fit before each model call, and learns from the usage that the
// model reports. If the provider still refuses a request, it compacts further and calls again.
//
// The agent's state keeps the compacted messages. The events that the agent emits are left as they
// are.
//
// One Middleware can serve many agents and runs at once. Each run has its own
// conversation, which is freed with the run's context.
type Middleware struct {
	adk.BaseChatModelAgentMiddleware
	opts Options
}

var _ adk.ChatModelAgentMiddleware = (*Middleware)(nil)

// New returns a middleware for the Handlers of an [adk.ChatModelAgentConfig].
// Put it last, so that it measures what the other handlers add.
func New(opts Options) (*Middleware, error) {
	if opts.Conversation.ID != "" {
		return nil, errors.New("winnow/eino: Conversation.ID would be shared by every run: use WithID")
	}
	if opts.Reserve < 0 || opts.Window > 0 && opts.Reserve >= opts.Window {
		return nil, fmt.Errorf("winnow/eino: Reserve is %d, and must be from 0 to less than the window of %d", opts.Reserve, opts.Window)
	}
	if opts.Strategy == nil {
		opts.Strategy = strategies.Staged{}
	}
	m := &Middleware{opts: opts}
	if _, err := m.open(context.Background()); err != nil {
		return nil, err
	}
	return m, nil
}

type idKey struct{}

// WithID names the conversation that a run continues. Its compactions and its archive then outlive
// the run, so that they are still there in the next turn or after an interrupt. They are kept in
// the Store of [Options.Conversation], which must be set.
//
// Each agent of the run is stored separately. Its key is the id, a slash and the agent's address,
// such as "chat-7/agent:coder". An agent that is called as a tool is not stored.
func WithID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, idKey{}, id)
}

func (m *Middleware) open(ctx context.Context) (*winnow.Conversation, error) {
	opts := m.opts.Conversation
	id, _ := ctx.Value(idKey{}).(string)
	address := compose.GetCurrentAddress(ctx)
	inTool := slices.ContainsFunc(address, func(s compose.AddressSegment) bool { return s.Type == compose.AddressSegmentTool })
	switch {
	case id == "" || inTool:
		opts.Store = nil
	case opts.Store == nil:
		return nil, errors.New("winnow/eino: a run with an id needs Options.Conversation.Store")
	default:
		opts.ID = id + "/" + address.String()
	}
	return winnow.New(m.opts.Window, m.opts.Strategy, &opts)
}

// run is one run of one agent, which makes its model calls one after another.
type run struct {
	conversation *winnow.Conversation
	// given and sent are the messages of the last call, before and after fitting.
	given, sent []*schema.Message
	result      winnow.Result
}

// runKey is the key of a run in its context. In a sub-agent's context, it finds the sub-agent's run
// and not the parent's.
type runKey struct{ m *Middleware }

func (m *Middleware) run(ctx context.Context) (*run, error) {
	r, ok := ctx.Value(runKey{m}).(*run)
	if !ok {
		return nil, errors.New("winnow/eino: the context is not from BeforeAgent")
	}
	return r, nil
}

// BeforeAgent starts the run's conversation, and adds the recall tool if asked to.
func (m *Middleware) BeforeAgent(ctx context.Context, agent *adk.ChatModelAgentContext) (context.Context, *adk.ChatModelAgentContext, error) {
	conversation, err := m.open(ctx)
	if err != nil {
		return ctx, nil, err
	}
	next := *agent
	if m.opts.Recall {
		next.Tools = append(slices.Clip(next.Tools), recallTool{conversation})
	}
	return context.WithValue(ctx, runKey{m}, &run{conversation: conversation}), &next, nil
}

// WrapModel returns a model that makes each call fit. The work is done here, and not when the state
// is rewritten, because only here are the final messages, tools and options known.
func (m *Middleware) WrapModel(ctx context.Context, inner model.BaseChatModel, _ *adk.ModelContext) (model.BaseChatModel, error) {
	r, err := m.run(ctx)
	if err != nil {
		return nil, err
	}
	return &fittedModel{inner: inner, run: r, opts: &m.opts}, nil
}

// AfterModelRewriteState gives the reply's usage to the conversation. It also replaces the messages
// in the agent's state with the compacted ones that were sent.
func (m *Middleware) AfterModelRewriteState(ctx context.Context, state *adk.ChatModelAgentState, _ *adk.ModelContext) (context.Context, *adk.ChatModelAgentState, error) {
	r, err := m.run(ctx)
	if err != nil {
		return ctx, nil, err
	}
	last := *r
	*r = run{conversation: r.conversation}
	if last.sent == nil || len(state.Messages) == 0 {
		return ctx, state, nil // Another handler answered in the model's place.
	}
	if usage := usageOf(state.Messages[len(state.Messages)-1]); usage.Input > 0 {
		// If the count is not believed or cannot be saved, the estimate stands. That is no reason
		// to fail the run.
		err := r.conversation.Observe(ctx, last.result, usage)
		if logger := m.opts.Conversation.Logger; err != nil && logger != nil {
			logger.WarnContext(ctx, "winnow/eino: usage ignored", "error", err)
		}
	}
	// If another handler changed the messages for this call alone, what was sent
	// must not become the state. The conversation then sees the full history again.
	next := *state
	if n := len(last.given); n < len(state.Messages) && slices.Equal(last.given, state.Messages[:n]) {
		next.Messages = slices.Concat(last.sent, state.Messages[n:])
	}
	return ctx, &next, nil
}

func usageOf(reply *schema.Message) winnow.Usage {
	if reply == nil || reply.ResponseMeta == nil || reply.ResponseMeta.Usage == nil {
		return winnow.Usage{}
	}
	u := reply.ResponseMeta.Usage
	return winnow.Usage{
		Input: u.PromptTokens, Output: u.CompletionTokens,
		CacheRead: u.PromptTokenDetails.CachedTokens, CacheWrite: u.PromptTokenDetails.CacheWriteTokens,
	}
}
