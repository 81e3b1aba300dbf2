package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestAcceptedBodiesComeOutByteForByte(t *testing.T) {
	corpus := os.Getenv("WINNOW_CORPUS")
	if corpus == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	check := func(name, body string) {
		got := runWith(t, command{}, body, "compact", "--window", "100m", "--tokenizer", "estimate", "--json", "-")
		assert.True(t, got.stdout == body, "%s was changed: %s", name, got.stderr)
		assert.Empty(t, gjson.Get(got.stderr, "repairs").Raw, name)
	}
	bodies := 0
	for _, format := range formats {
		paths, err := filepath.Glob(filepath.Join(corpus, "transcripts", format, "*.json"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			body, err := os.ReadFile(path)
			require.NoError(t, err)
			check(path, string(body))
			bodies++
		}
		rows, err := os.ReadFile(filepath.Join(corpus, "usage", format+".jsonl"))
		require.NoError(t, err)
		for row := range strings.Lines(string(rows)) {
			check(gjson.Get(row, "source").Str, gjson.Get(row, "request").Raw)
			bodies++
		}
	}
	t.Logf("%d bodies", bodies)
}
