package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/winnow/winnow/internal/command"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/internal/report"
	"github.com/winnow/winnow/internal/state"
)

// This file has the methods that read or change the state, and need no prompt.

// Status returns where the conversation stands.
func (c *Conversation) Status(ctx context.Context) (report.Status, error) {
	s, err := c.snapshot(ctx)
	if err != nil {
		return report.Status{}, err
	}
	return s.Status(c.config.Policy), nil
}

// Ledger returns the entries of the ledger. The caller must not modify them.
func (c *Conversation) Ledger(ctx context.Context) ([]report.Entry, error) {
	s, err := c.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.Ledger, nil
}

// Configure lets edit change the conversation's own settings.
func (c *Conversation) Configure(ctx context.Context, edit func(*policy.Policy)) error {
	return c.update(ctx, func(s *state.State) error { return c.configure(s, edit) })
}

func (c *Conversation) configure(s *state.State, edit func(*policy.Policy)) error {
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
	switch cmd := command.Parse(args, c.config.Policy); cmd.Verb {
	case command.Status:
		st, err := c.Status(ctx)
		return st.String(), err
	case command.Now:
		if c.neverCompacts() {
			return "", errors.New("winnow: the strategy never compacts")
		}
		return "Compacting before the next model call.", c.update(ctx, func(s *state.State) error {
			s.Due, s.Instructions = report.FromManual, cmd.Instructions
			return nil
		})
	case command.Reset:
		return "The limits that were learnt are forgotten.", c.ResetLimits(ctx)
	case command.Set:
		return c.set(ctx, cmd.Edit)
	default:
		return strings.TrimSpace(cmd.Problem + "\n" + command.Usage), nil
	}
}

// set changes a setting for the slash command, and says what will come of it.
func (c *Conversation) set(ctx context.Context, edit func(*policy.Policy)) (string, error) {
	var st report.Status
	err := c.update(ctx, func(s *state.State) error {
		err := c.configure(s, edit)
		// Even a setting that changes nothing must do what the reply says.
		if st = s.Status(c.config.Policy); st.PastTrigger() {
			s.Arm(st.Policy.Trigger)
		}
		return err
	})
	switch {
	case !st.PastTrigger():
		return st.String(), err
	case st.Policy.Mode != policy.Auto || c.neverCompacts():
		return st.String() + "\nUsage is already past the trigger.", err
	}
	return st.String() + "\nUsage is already past the trigger: compacting at the first chance.", err
}
