package bench

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

const coldWindow = 64_000

// largestBody returns the largest transcript of the corpus.
func largestBody(tb testing.TB) []byte {
	tb.Helper()
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		tb.Skip("WINNOW_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(dir, "transcripts", "*", "*.json"))
	require.NoError(tb, err)
	require.NotEmpty(tb, paths)
	var largest []byte
	for _, path := range paths {
		body, err := os.ReadFile(path)
		require.NoError(tb, err)
		if len(body) > len(largest) {
			largest = body
		}
	}
	return largest
}

func appendMessages(tb testing.TB, body []byte, messages []winnow.Message) []byte {
	decoded, err := wire.Decode(body, nil)
	require.NoError(tb, err)
	messages = slices.Concat(decoded.Prompt.Messages, messages)
	for i := range messages {
		if messages[i].Role == winnow.RoleTool && decoded.Prompt.Provider == winnow.Anthropic {
			messages[i].Role = winnow.RoleUser
		}
	}
	body, err = decoded.Encode(messages)
	require.NoError(tb, err)
	return body
}

// growing returns a body and then later ones, each longer by one short step.
func growing(tb testing.TB, body []byte) [][]byte {
	bodies := [][]byte{body}
	for i, s := range shortSteps()[:20] {
		bodies = append(bodies, appendMessages(tb, bodies[i], s.winnow()))
	}
	return bodies
}

// rawTurns times all but the first of the bodies, then starts again with a new transport.
func rawTurns(ctx context.Context, b *testing.B, bodies [][]byte) {
	var t *transport.Transport
	fit := func(body []byte) {
		call, err := t.Fit(ctx, transport.Request{Body: body})
		if err != nil || call.Event.Kind != transport.Fitted || call.Event.Report.Decision != winnow.Wait {
			b.Fatal("there was something to do", err)
		}
	}
	eachTurn(b, func(n int) {
		at := n % (len(bodies) - 1)
		if at == 0 {
			b.StopTimer()
			if t != nil {
				require.NoError(b, t.Close())
			}
			var err error
			t, err = transport.New(transport.Options{Window: roomy})
			require.NoError(b, err)
			fit(bodies[0])
			b.StartTimer()
		}
		fit(bodies[at+1])
	})
	require.NoError(b, t.Close())
}

// BenchmarkRawTurn is a turn with nothing to do, from bytes to bytes, on the largest
// transcript with two new, short messages. The conversation is found by its content,
// or by an id.
func BenchmarkRawTurn(b *testing.B) {
	bodies := growing(b, largestBody(b))
	b.Run("impl=json.Valid", func(b *testing.B) {
		eachTurn(b, func(n int) {
			if !json.Valid(bodies[n%len(bodies)]) {
				b.Fatal("invalid JSON")
			}
		})
	})
	b.Run("impl=winnow", func(b *testing.B) { rawTurns(b.Context(), b, bodies) })
	b.Run("impl=winnow-id", func(b *testing.B) { rawTurns(transport.WithID(b.Context(), "one"), b, bodies) })
}

// compactCold times a new transport's first call, which has only the vocabulary ready.
func compactCold(b *testing.B, body []byte) {
	var report winnow.Report
	eachTurn(b, func(int) {
		t, err := transport.New(transport.Options{Window: coldWindow})
		require.NoError(b, err)
		defer t.Close()
		call, err := t.Fit(b.Context(), transport.Request{Body: body})
		require.NoError(b, err)
		require.NoError(b, call.Event.Err)
		report = call.Event.Report
	})
	require.Equal(b, winnow.Compacted, report.Decision)
	require.LessOrEqual(b, report.After, coldWindow)
}

// BenchmarkColdCompaction decodes the largest transcript, compacts it with no model
// to a window of 64,000 tokens, archives what goes and encodes the rest. The
// baseline only counts its text, already decoded, without signatures or images.
func BenchmarkColdCompaction(b *testing.B) {
	body := largestBody(b)
	b.Run("impl=pkoukk", func(b *testing.B) {
		decoded, err := wire.Decode(body, nil)
		require.NoError(b, err)
		counter := loadCounter(b, "pkoukk", "o200k_base")
		eachTurn(b, func(int) {
			counter.Count(decoded.Prompt.System)
			for _, m := range decoded.Prompt.Messages {
				for _, p := range m.Parts {
					counter.Count(p.Text)
				}
			}
		})
	})
	b.Run("impl=winnow", func(b *testing.B) { compactCold(b, body) })
}
