package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// Recall answers a call of the recall tool.
func (c *Conversation) Recall(ctx context.Context, arguments string) (string, error) {
	c = c.active()
	h, err := c.lastHistory(ctx)
	if err != nil {
		return "", err
	}
	return c.searcher.Handle(ctx, h, arguments)
}

// lastHistory returns the history of the last prompt. If this value has not seen that prompt, it returns
// what has been removed from it.
func (c *Conversation) lastHistory(ctx context.Context) (h recall.History, _ error) {
	if err := c.enter(ctx); err != nil {
		return h, err
	}
	defer c.leave()
	s, err := c.refresh(ctx)
	if err == nil {
		c.shelf.CatchUp(ctx)
	}
	if messages := c.viewer.Last(); len(messages) > 0 {
		// A history that the newest checkpoint goes beyond is one that another replica has since carried on.
		if m := c.viewer.Find(&llm.Prompt{Messages: messages}, s.Checkpoints); s.Commits == c.lastCommits || m.Stored.Page == s.Page {
			return recallable(messages, m.Base, s.Checkpoints), nil
		}
	}
	return recall.History{Page: s.Page}, err
}

// recallable returns what may be recalled from a caller's messages, which start with the view of base.
func recallable(messages []llm.Message, base *view.Checkpoint, checkpoints []*view.Checkpoint) recall.History {
	if len(base.View) == 0 {
		return recall.History{Messages: messages, Page: pageOfDigest(history.OpeningOf(messages).Digest, checkpoints)}
	}
	return recall.History{Messages: base.Marked(messages), Page: base.Page}
}

// answer returns messages in which the calls of the recall tool have their true results.
func (c *Conversation) answer(ctx context.Context, p llm.Prompt, rules provider.Rules, checkpoints []*view.Checkpoint) (_ []llm.Message, warnings []error) {
	var whole *recall.History
	messages, err := c.searcher.Answer(ctx, p.Messages, rules, func(n int) recall.History {
		if whole == nil {
			c.viewer.Begin(&p)
			whole = new(recallable(p.Messages, c.viewer.Find(&p, checkpoints).Base, checkpoints))
		}
		return recall.History{Messages: whole.Messages[:n], Page: whole.Page}
	})
	if err != nil {
		warnings = append(warnings, fmt.Errorf("winnow: a call of the recall tool was not answered: %w", err))
	}
	return messages, warnings
}

// NoteCalls remembers calls of the recall tool whose arguments the harness will not keep.
func (c *Conversation) NoteCalls(ctx context.Context, calls []recall.Call) error {
	return c.active().update(ctx, func(s *state.State) error {
		s.Calls = slices.Concat(s.Calls, calls)
		return nil
	})
}

// prepareFrom is the percentage of the window at which texts start to be indexed. A conversation that stays
// below it pays nothing for recall.
const prepareFrom = 30

// prepare indexes new texts ahead of any search.
func (c *Conversation) prepare(ctx context.Context, at position) {
	if (c.config.AutoRecall != nil || at.recallTool() != "") && (at.page() != "" || 100*at.size.Tokens > prepareFrom*at.limit.Tokens) {
		c.searcher.Prepare(ctx, at.prompt.Messages, at.recallable)
	}
}

func (at *position) recallable() recall.History {
	return recallable(at.prompt.Messages, at.view.Match.Base, at.state.Checkpoints)
}
