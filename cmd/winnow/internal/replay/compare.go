package replay

import (
	"context"
	"fmt"

	"github.com/winnow/winnow/wire"
)

// Watch says what to follow in a comparison, beyond the figures.
type Watch struct {
	// Changes asks for what each compaction did to each part.
	Changes bool
	// Progress, if it is not nil, is called after each model call.
	Progress func(call, of int)
}

// Compare plays a recording through each strategy.
//
// The work at one call is bounded by the window, and not by the length of the
// history, so the whole takes time in proportion to the number of calls.
func Compare(ctx context.Context, recorded *wire.Body, strategies []Strategy, s Settings, w Watch) (*Comparison, error) {
	rec, err := newRecording(ctx, s.Prompt(recorded), s)
	if err != nil {
		return nil, err
	}
	var changes *catalog
	if w.Changes {
		changes = newCatalog(rec)
	}
	players := make([]*player, len(strategies))
	for i, strategy := range strategies {
		if players[i], err = newPlayer(rec, strategy, s, changes); err != nil {
			return nil, err
		}
	}
	// The players take each call in turn, so that the meter still remembers the
	// size of the new messages when the next player asks for it.
	for call := 1; call <= len(rec.points); call++ {
		for _, pl := range players {
			if err := pl.play(ctx, call); err != nil {
				return nil, fmt.Errorf("call %d: %w", call, err)
			}
		}
		if w.Progress != nil {
			w.Progress(call, len(rec.points))
		}
	}
	c := &Comparison{
		Format: rec.prompt.Provider, Model: rec.prompt.Model, Window: rec.window, Reserve: rec.prompt.Reserve,
		Tokens: rec.tallies[len(rec.prompt.Messages)].Total(), Fits: rec.overflow == nil,
	}
	for _, pl := range players {
		c.Runs = append(c.Runs, pl.run)
	}
	if w.Changes {
		c.Pieces, c.Cuts = changes.pieces, changes.cuts
	}
	return c, nil
}
