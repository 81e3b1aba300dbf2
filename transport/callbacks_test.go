package transport_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

func TestARequestOutlivesAPanicInAnyCallback(t *testing.T) {
	for name, opts := range map[string]transport.Options{
		"WindowFor": {WindowFor: func(string) int { panic("boom") }},
		"Caller":    {Caller: func(*http.Request) string { panic("boom") }},
		"Classify":  {Classify: func(int, winnow.Message) wire.Marks { panic("boom") }},
	} {
		r := newRig(t, opts, nil)
		assert.Equal(t, string(newChat().body()), r.send(t.Context(), newChat()))
		assert.ErrorContains(t, r.eventsOf(transport.Passed)[0].Err, name+" panicked")
	}

	var log strings.Builder
	tr := newTransport(t, transport.Options{
		Window: window, OnEvent: func(transport.Event) { panic("boom") },
		Conversation: winnow.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))},
	})
	_, err := tr.Fit(t.Context(), transport.Request{Body: newChat().body()})
	require.NoError(t, err)
	assert.Contains(t, log.String(), "OnEvent panicked")
}
