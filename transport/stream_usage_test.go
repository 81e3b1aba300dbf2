package transport_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

func TestAStreamedChatWithoutUsageIsToldHowToGetIt(t *testing.T) {
	for fields, advised := range map[string]bool{`"stream":true`: true, `"stream":true,"stream_options":{"include_usage":true}`: false, `"stream":false`: false} {
		r := newRig(t, transport.Options{}, testkit.NewProvider(testkit.Script{Window: window}).ServeHTTP)
		r.do(r.request(t.Context(), chatPath, []byte(`{`+fields+`,"messages":[{"role":"user","content":"Hi"}]}`)))
		events := r.eventsOf(transport.Observed)
		require.Len(t, events, 1, fields)
		if advised {
			assert.ErrorContains(t, events[0].Err, "stream_options.include_usage")
			assert.Zero(t, events[0].Usage)
		} else {
			assert.NoError(t, events[0].Err, fields)
			assert.Positive(t, events[0].Usage.Input, fields)
		}
	}
}
