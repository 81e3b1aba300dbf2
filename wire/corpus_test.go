package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func corpusPath(t testing.TB, elem ...string) string {
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

type corpusRow struct{ Request, Error json.RawMessage }

func corpusRows(t testing.TB, name string) (rows []corpusRow) {
	for line := range bytes.Lines(readFile(t, corpusPath(t, "usage", name+".jsonl"))) {
		var row corpusRow
		require.NoError(t, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	return rows
}

func corpusBodies(t testing.TB, format winnow.Provider) map[string][]byte {
	bodies := map[string][]byte{}
	paths, err := filepath.Glob(corpusPath(t, "transcripts", string(format), "*.json"))
	require.NoError(t, err)
	for _, path := range paths {
		bodies[filepath.Base(path)] = readFile(t, path)
	}
	for i, row := range corpusRows(t, string(format)) {
		bodies[fmt.Sprint("row-", i)] = row.Request
	}
	return bodies
}

func TestCorpusIsDetectedAndLossless(t *testing.T) {
	for _, format := range formats[:4] { // The corpus has no bodies in the other formats.
		for name, body := range corpusBodies(t, format) {
			b, err := wire.Decode(body, nil)
			require.NoError(t, err, name)
			require.Equal(t, format, b.Prompt.Provider, name)
			out, err := b.Encode(b.Prompt.Messages)
			require.NoError(t, err, name)
			require.True(t, bytes.Equal(body, out), name)

			// Without their Data the messages are put together again from their parts.
			messages := clone(b.Prompt.Messages)
			for i := range messages {
				messages[i].Data = nil
			}
			requireFedBack(t, b, messages)
			requireFedBack(t, b, compact(rand.New(rand.NewPCG(1, uint64(len(body)))), b.Prompt.Messages))
		}
	}
}

func TestCorpusRejections(t *testing.T) {
	overflows := 0
	for _, row := range corpusRows(t, "rejected") {
		// The publisher replaced the text of each request that overflowed.
		overflowed := bytes.Contains(row.Request, []byte("MASSIVE_TEXT"))
		got, ok := wire.ParseRejection(400, row.Error)
		require.Equal(t, overflowed, ok, "%s", row.Error)
		if ok {
			overflows++
			require.Equal(t, winnow.TooManyTokens, got.Cause)
			require.True(t, got.Size > got.Limit || got == winnow.Rejection{Cause: got.Cause}, "%+v", got)
			t.Logf("%+v", got)
		}
	}
	require.NotZero(t, overflows)
}

// BenchmarkLargestBody measures the longest transcript beside encoding/json.
func BenchmarkLargestBody(b *testing.B) {
	var body []byte
	for _, candidate := range corpusBodies(b, winnow.Anthropic) {
		if len(candidate) > len(body) {
			body = candidate
		}
	}
	whole := decode(b, "", body)
	n := len(whole.Prompt.Messages)
	earlier := decode(b, "", encode(b, whole, whole.Prompt.Messages[:n-2]))
	tail := slices.Concat(whole.Prompt.Messages[:1], whole.Prompt.Messages[n-200:])
	for _, bench := range []struct {
		name string
		run  func() error
	}{
		{"json.Valid", func() error { json.Valid(body); return nil }},
		{"json.Unmarshal", func() error { return json.Unmarshal(body, new(any)) }},
		{"Decode", func() error { _, err := wire.Decode(body, nil); return err }},
		{"Next+Encode", func() error {
			next, err := earlier.Next(body)
			if err == nil {
				_, err = next.Encode(next.Prompt.Messages)
			}
			return err
		}},
		{"EncodeCompacted", func() error { _, err := whole.Encode(tail); return err }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := bench.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
