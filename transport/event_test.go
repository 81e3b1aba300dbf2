package transport_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

func TestAnEventLogsAsJSON(t *testing.T) {
	e := transport.Event{
		Kind: transport.TooLarge, Context: context.Background(), ID: "one", Err: &winnow.TooLargeError{What: "the opening", Size: 9, Limit: 5, Unit: "tokens"},
		Report: winnow.Report{Decision: winnow.Blocked, WarningTexts: []string{"the summary failed"}},
	}
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("winnow", "event", e)
	for _, got := range []gjson.Result{gjson.ParseBytes(encode(e)), gjson.ParseBytes(encode(&e)), gjson.Get(log.String(), "event")} {
		assert.Equal(t, e.Err.Error(), got.Get("Err").Str)
		assert.Equal(t, "too-large", got.Get("Kind").Str)
		assert.Equal(t, "blocked", got.Get("Report.decision").Str)
		assert.Contains(t, got.Get("Report").Raw, "the summary failed")
		assert.False(t, got.Get("Context").Exists())
	}
	assert.Equal(t, "null", gjson.GetBytes(encode(transport.Event{}), "Err").Raw)
}
