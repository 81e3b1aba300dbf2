package transport

import (
	"hash/maphash"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/transport/internal/sessions"
)

var questionSeed = maphash.MakeSeed()

type modelKey struct {
	format     winnow.Provider
	host, name string
}

type listedModel struct {
	modelKey
	model provider.Model
}

// lookUp returns what the built-in table says of a model. That takes a search, so the last answer is kept.
func (t *Transport) lookUp(key modelKey) provider.Model {
	if last := t.listed.Load(); last != nil && last.modelKey == key {
		return last.model
	}
	m, _ := provider.ModelAt(key.format, key.host, key.name)
	key.host = strings.Clone(key.host) // The rest of its URL may hold a credential.
	t.listed.Store(&listedModel{key, m})
	return m
}

// findWindow sets the call's window and limits, and its question if the server is to be asked. The origin is nil if
// the body did not come over HTTP.
func (c *Call) findWindow(scope sessions.Scope, from *origin) (err error) {
	t, body := c.transport, c.request.Body
	format, name := body.Prompt.Provider, body.Prompt.Model
	if c.window, err = t.opts.window(name); err != nil {
		return err
	}
	var host string
	if from != nil {
		host = from.req.URL.Hostname()
	}
	m := t.lookUp(modelKey{format, host, name})
	if from != nil && c.window == 0 {
		c.question = question{scope, maphash.String(questionSeed, from.req.URL.Host+" "+name), body.Window}
		if said := t.answers.to(c.question); said.Window > 0 {
			m, c.limits.FromServer = said, true
		}
	}
	// These models have a longer window for a request that asks for it.
	if from != nil && m.Window == 200_000 && strings.Contains(name, "sonnet-4") &&
		strings.Contains(strings.Join(from.req.Header.Values("Anthropic-Beta"), ","), "context-1m") {
		m.Window, m.Input = 1_000_000, 1_000_000
	}
	c.limits.Window, c.limits.Input = m.Window, m.Input
	if body.Window > 0 {
		// The request itself tells the server what window to use, so no larger one can be set.
		if c.window = min(c.window, body.Window); !c.limits.FromServer || body.Window < m.Window {
			c.limits = winnow.ModelLimits{Window: body.Window, FromServer: true}
		}
	}
	return nil
}
