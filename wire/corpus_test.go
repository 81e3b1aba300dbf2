package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

var formats = []winnow.Provider{winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic, winnow.Gemini}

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

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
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

func TestCorpus(t *testing.T) {
	for _, format := range formats {
		for name, body := range corpusBodies(t, format) {
			t.Run(string(format)+"/"+name, func(t *testing.T) {
				b, err := wire.Decode(body, nil)
				require.NoError(t, err)
				require.Equal(t, format, b.Prompt.Provider)
				out, err := b.Encode(b.Prompt.Messages)
				require.NoError(t, err)
				require.True(t, bytes.Equal(body, out))
			})
		}
	}
}
