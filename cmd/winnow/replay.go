package main

import (
	"context"
	"errors"

	"github.com/winnow/winnow/internal/replay"
)

func (c *command) count(context.Context) error { return errors.New("count is not written yet") }

func (c *command) replay(ctx context.Context) error {
	if !c.emit {
		return errors.New("replay needs --emit")
	}
	return c.emitRequests(ctx)
}

// emitRequests prints the request for each model call, one to a line.
func (c *command) emitRequests(ctx context.Context) error {
	path := c.paths[0]
	file, err := c.read(path)
	if err != nil {
		return err
	}
	err = replay.Emit(ctx, file.Body, c.strategies[0].Compactor, c.settings, func(r replay.Request) error {
		for _, w := range r.Warnings {
			c.say("warning: call %d: %s", r.Call, cause(w))
		}
		return errors.Join(c.printBody(r.JSON), c.printBody([]byte("\n")))
	})
	if err != nil {
		return inFile(path, err)
	}
	return nil
}
