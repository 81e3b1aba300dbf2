package engine

import (
	"context"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/llm"
)

// Preview returns what Fit would make of p if the conversation were in the state s. It writes nothing, and
// calls no model and no hook. A prompt with no reserve gets that of the last call.
func (c *Conversation) Preview(ctx context.Context, s state.State, p llm.Prompt) (Result, error) {
	config := c.config
	config.Models, config.Ranker, config.BeforeCompact, config.AfterCompact, config.Logger = llm.Summarizers{}, nil, nil, nil, nil
	if config.Store != nil {
		config.Store = readOnly{config.Store}
	}
	trial := New(config)
	defer trial.end()
	if trial.Resume(s); p.Reserve == 0 {
		p.Reserve = s.Reserve
	}
	return trial.Fit(ctx, p, Order{})
}

// readOnly is the archive of a preview, whose state stays in memory.
type readOnly struct{ archive.Store }

func (readOnly) Put(context.Context, string, map[string]string) error { return nil }
func (readOnly) Remove(context.Context, string, []string) error       { return nil }
