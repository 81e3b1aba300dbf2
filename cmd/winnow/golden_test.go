package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	// Each window is one that its fixture outgrows.
	for format, window := range map[string]string{"anthropic": "12k", "gemini": "5k", "openai-chat": "5k", "openai-responses": "5k"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			body := fixture(t, format)
			var b strings.Builder
			section := func(title, text string) { fmt.Fprintf(&b, "=== %s\n\n%s\n", title, text) }
			command := func(args ...string) string {
				// The settings and the verdict that close a replay follow from the flags and the
				// table, and have tests of their own.
				out, _, _ := strings.Cut(succeed(t, body, append(args, "--window", window, "-")...).stdout, "\nsettings: ")
				return strings.TrimSuffix(out, "\n") + "\n"
			}
			section("conversation", outline(t, body))
			section("budget: winnow count --window "+window, command("count"))
			section("strategies: winnow replay", command("replay"))
			for _, s := range allStrategies() {
				section(s.Name+": stages", command("replay", "--strategy", s.Name))
				requests := lines(command("replay", "--emit", "--strategy", s.Name))
				last := outline(t, requests[len(requests)-1])
				if last == outline(t, body) {
					last = "The conversation as it is.\n"
				}
				section(s.Name+": the last request", last)
			}

			path := filepath.Join(testdata, "golden", format+".txt")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(b.String()), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), b.String(), "if the change is meant, run go test ./cmd/winnow -update")
		})
	}
}

// outline gives each part of a body a line, and the digest all of its own.
func outline(t *testing.T, raw string) string {
	body, err := wire.Decode([]byte(raw), nil)
	require.NoError(t, err)
	digest := winnow.OutlineOf(body.Prompt.Messages).Digest
	var b strings.Builder
	for _, m := range body.Prompt.Messages {
		for _, p := range m.Parts {
			if digest != "" && p.Text == digest {
				fmt.Fprintf(&b, "digest\n  | %s\n", strings.ReplaceAll(digest, "\n", "\n  | "))
				continue
			}
			label, text := "  "+string(p.Kind), []rune(strings.Join(strings.Fields(p.Text), " "))
			switch p.Kind {
			case winnow.KindText:
				label = string(m.Role)
			case winnow.KindCall:
				label = "  " + p.Name
			}
			if len(text) > 100 {
				text = []rune(fmt.Sprintf("%s … (%d bytes)", string(text[:85]), len(p.Text)))
			}
			fmt.Fprintf(&b, "%-14s%s\n", label, string(text))
		}
	}
	return b.String()
}
