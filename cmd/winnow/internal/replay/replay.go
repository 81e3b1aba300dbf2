// Package replay measures recorded conversations, and plays them through strategies one model call at a time.
//
// [Count] says where the tokens of one request are. [Emit] produces the requests that one strategy would have
// sent. [Compare] measures those of several: their size, their cost with a prompt cache, and which of the names
// and lines that the agent's next action took from the history were gone. A [Report] adds comparisons up, and is
// shown as JSON, in words by [Report.Summary], or as a page by [WritePage].
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/wire"
)

// Strategy is a compactor with the name to report it under.
type Strategy struct {
	Name      string
	Compactor winnow.Compactor
}

// Settings are what every strategy in a replay is given.
type Settings struct {
	// Window is the context window that the user has set, in tokens, or 0 for the model's own.
	Window int
	// Reserve, if it is not nil, replaces the body's own output limit.
	Reserve *int
	Options winnow.Options
}

// AssumedWindow stands in where a window is neither set nor known, in tokens.
const AssumedWindow = 200_000

// Prompt returns a body's prompt with the reserve that the settings choose, and its model's limits.
func (s Settings) Prompt(body *wire.Body) winnow.Prompt {
	p := body.Prompt
	if s.Reserve != nil {
		p.Reserve = *s.Reserve
	}
	m, _ := provider.ModelAt(p.Provider, "", p.Model)
	if p.Limits = (&winnow.ModelLimits{Window: cmp.Or(body.Window, m.Window), Input: m.Input}); s.Assumes(body) {
		p.Limits.Window = AssumedWindow
	}
	return p
}

// Assumes reports whether a body is measured against [AssumedWindow].
func (s Settings) Assumes(body *wire.Body) bool {
	_, known := provider.ModelAt(body.Prompt.Provider, "", body.Prompt.Model)
	return !known && s.Window == 0 && body.Window == 0
}

// Room returns the tokens that a conversation allows a prompt from [Settings.Prompt].
func (s Settings) Room(p winnow.Prompt) int {
	return (&state.State{Model: *p.Limits, Reserve: p.Reserve}).Room(s.Window, state.Limits{}).Tokens
}

// conversation returns a conversation on which the clock has no effect. A recording
// holds no times, and the speed of a replay must not decide anything.
func (s Settings) conversation(strategy winnow.Compactor) (*winnow.Conversation, error) {
	s.Options.Policy.Cooldown = -1
	s.Options.Cache.Lifetime = time.Duration(math.MaxInt64 / 2)
	return winnow.New(s.Window, strategy, &s.Options)
}

// callPoints returns the length of the history at each model call. There is one
// call before every run of the model's messages, and one at the end.
func callPoints(messages []winnow.Message) []int {
	var points []int
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == winnow.RoleAssistant && messages[i-1].Role != winnow.RoleAssistant {
			points = append(points, i)
		}
	}
	return append(points, len(messages))
}

// fit calls Fit. A replay goes on past a request that is too large, so fit returns
// that error apart from the others.
func fit(ctx context.Context, conv *winnow.Conversation, p winnow.Prompt) (winnow.Result, *winnow.TooLargeError, error) {
	res, err := conv.Fit(ctx, p)
	if tooLarge, ok := errors.AsType[*winnow.TooLargeError](err); ok {
		return res, tooLarge, nil
	}
	return res, nil, err
}

// Watch says what to follow in a comparison, beyond the figures.
type Watch struct {
	// Changes asks for what each compaction did to each part.
	Changes bool
	// Progress, if it is not nil, is called after each model call.
	Progress func(call, of int)
}

// Compare plays a recording through each strategy. The result holds none of its credentials.
//
// The work at one call is bounded by the window, and not by the length of the
// history, so the whole takes time in proportion to the number of calls.
func Compare(ctx context.Context, recorded *wire.Body, strategies []Strategy, s Settings, w Watch) (*Comparison, error) {
	rec, err := newRecording(ctx, s.Prompt(recorded), s)
	if err != nil {
		return nil, err
	}
	players := make([]*player, len(strategies))
	for i, strategy := range strategies {
		if players[i], err = newPlayer(rec, strategy, s, w.Changes); err != nil {
			return nil, err
		}
	}
	if err := playAll(ctx, players, len(rec.points), w.Progress); err != nil {
		return nil, err
	}
	c := &Comparison{
		Format: rec.prompt.Provider, Model: rec.prompt.Model, Window: rec.window, Reserve: rec.prompt.Reserve,
		Tokens: rec.tallies[len(rec.prompt.Messages)].Total(), Fits: rec.overflow == nil,
	}
	// What the players share is done in one order, so that a report is the same every time.
	changes := newCatalog(rec)
	for call := 1; call <= len(rec.points); call++ {
		for _, pl := range players {
			if err := pl.review(ctx, call, changes); err != nil {
				return nil, fmt.Errorf("call %d: %w", call, err)
			}
		}
	}
	for _, pl := range players {
		c.Runs = append(c.Runs, pl.run)
	}
	c.Pieces, c.Cuts = changes.pieces, changes.cuts
	rec.secrets.HideFields(c)
	return c, nil
}

// playAll has the players make all their calls, side by side. Progress may be nil.
func playAll(ctx context.Context, players []*player, calls int, progress func(call, of int)) error {
	var mu sync.Mutex
	played := 0
	group, ctx := errgroup.WithContext(ctx)
	for _, pl := range players {
		group.Go(func() error {
			for call := 1; call <= calls; call++ {
				if err := pl.play(ctx, call); err != nil {
					return fmt.Errorf("call %d: %w", call, err)
				}
				mu.Lock()
				if played++; progress != nil && played%len(players) == 0 {
					progress(played/len(players), calls)
				}
				mu.Unlock()
			}
			return nil
		})
	}
	return group.Wait()
}
