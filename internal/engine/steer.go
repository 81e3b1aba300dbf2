package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/policy"
)

// This file has the methods that read or change the state, and need no prompt.

// Status returns where the conversation stands.
func (c *Conversation) Status(ctx context.Context) (compaction.Status, error) {
	c = c.active()
	s, err := c.snapshot(ctx)
	if err != nil {
		return compaction.Status{}, err
	}
	return s.Status(c.config.Policy), nil
}

// Ledger returns the entries of the ledger.
func (c *Conversation) Ledger(ctx context.Context) ([]compaction.Entry, error) {
	c = c.active()
	s, err := c.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Clone(s.Ledger), nil
}

// Configure lets edit change the conversation's own settings.
func (c *Conversation) Configure(ctx context.Context, edit func(*compaction.Policy)) error {
	return c.update(ctx, func(s *state.State) error { return c.configure(s, edit) })
}

func (c *Conversation) configure(s *state.State, edit func(*compaction.Policy)) error {
	own := s.Policy
	return contain.Call("the edit of the policy", func() error {
		edit(&own)
		return s.Configure(own, c.config.Policy)
	})
}

// Pin puts a note in the digest.
func (c *Conversation) Pin(ctx context.Context, note string) error {
	if strings.TrimSpace(note) == "" {
		return errors.New("winnow: the note is blank")
	}
	return c.update(ctx, func(s *state.State) error {
		s.Pin(note)
		return nil
	})
}

// Unpin takes a note out of the digest.
func (c *Conversation) Unpin(ctx context.Context, note string) error {
	return c.update(ctx, func(s *state.State) error {
		s.Unpin(note)
		return nil
	})
}

// Command carries out a slash command, and returns the reply for the user.
func (c *Conversation) Command(ctx context.Context, args string) (string, error) {
	switch cmd := policy.ParseCommand(args, c.config.Policy); cmd.Verb {
	case policy.VerbStatus:
		st, err := c.Status(ctx)
		return st.String(), err
	case policy.VerbNow:
		if c.neverCompacts() {
			return "", errors.New("winnow: the strategy never compacts")
		}
		return "Compacting before the next model call.", c.update(ctx, func(s *state.State) error {
			s.Due, s.Instructions = compaction.FromManual, cmd.Instructions
			return nil
		})
	case policy.VerbReset:
		return "The limits that were learnt are forgotten.", c.ResetLimits(ctx)
	case policy.VerbSet:
		return c.set(ctx, cmd.Edit)
	default:
		return strings.TrimSpace(cmd.Problem + "\n" + policy.CommandUsage), nil
	}
}

// set changes a setting for the slash command, and says what will come of it.
func (c *Conversation) set(ctx context.Context, edit func(*compaction.Policy)) (string, error) {
	var st compaction.Status
	err := c.update(ctx, func(s *state.State) error {
		err := c.configure(s, edit)
		// Even a setting that changes nothing must do what the reply says.
		if st = s.Status(c.config.Policy); pastTrigger(st) {
			s.Arm(st.Policy.Trigger)
		}
		return err
	})
	switch {
	case !pastTrigger(st):
		return st.String(), err
	case st.Policy.Mode != compaction.ModeAuto || c.neverCompacts():
		return st.String() + "\nUsage is already past the trigger.", err
	}
	return st.String() + "\nUsage is already past the trigger: compacting at the first chance.", err
}

// pastTrigger reports whether the policy sets a trigger and the usage has reached it.
func pastTrigger(s compaction.Status) bool {
	trigger := s.Policy.Trigger.In(s.Budget.Window)
	return trigger > 0 && s.Budget.Used >= trigger
}
