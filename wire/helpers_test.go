package wire_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/wire"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// These stand for the two texts that Winnow adds to a user's message.
var digested, recalled = digest.DigestFrame.Wrap("Earlier steps.\n"), digest.Recalled.Wrap("A passage.\n")

var formats = []winnow.Provider{winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic, winnow.Gemini, winnow.Ollama, winnow.BedrockConverse}

func eachFormat(t *testing.T, test func(t *testing.T, format winnow.Provider)) {
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func fixture(t testing.TB, format winnow.Provider) []byte {
	return readFile(t, "testdata/"+string(format)+".json")
}

func golden(t *testing.T, name, got string) {
	if *update {
		require.NoError(t, os.WriteFile("testdata/"+name, []byte(got), 0o644))
	}
	require.Equal(t, string(readFile(t, "testdata/"+name)), got)
}

func decode[T string | []byte](t require.TestingT, format winnow.Provider, body T) *wire.Body {
	b, err := wire.Decode([]byte(body), &wire.Options{Format: format})
	require.NoError(t, err)
	return b
}

func encode(t require.TestingT, b *wire.Body, messages []winnow.Message) string {
	out, err := b.Encode(messages)
	require.NoError(t, err)
	require.True(t, json.Valid(out), "%s", out)
	return string(out)
}

// rewrite edits a copy of a body's messages and encodes them.
func rewrite(t require.TestingT, b *wire.Body, edit func([]winnow.Message) []winnow.Message) string {
	return encode(t, b, edit(clone(b.Prompt.Messages)))
}

func clone(messages []winnow.Message) []winnow.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Parts = slices.Clone(messages[i].Parts)
	}
	return messages
}

func partsOf(messages []winnow.Message, kind winnow.Kind) (parts []*winnow.Part) {
	for _, m := range messages {
		for j := range m.Parts {
			if m.Parts[j].Kind == kind {
				parts = append(parts, &m.Parts[j])
			}
		}
	}
	return parts
}

func textPart(text string) winnow.Part { return winnow.Part{Kind: winnow.KindText, Text: text} }

// describe prints what messages say, a part to a line, without their Data.
func describe(messages []winnow.Message) string {
	var b strings.Builder
	for _, m := range messages {
		fmt.Fprintln(&b, strings.TrimSpace(string(m.Role)+" "+m.Name))
		for _, p := range m.Parts {
			fmt.Fprintf(&b, "  %s %#q", p.Kind, p.Text)
			for _, field := range [][2]string{{"id", p.ID}, {"name", p.Name}, {"signature", p.Signature}} {
				if field[1] != "" {
					fmt.Fprintf(&b, " %s=%s", field[0], field[1])
				}
			}
			if p.Error {
				b.WriteString(" error")
			}
			for _, media := range p.Media {
				fmt.Fprintf(&b, " media(%s data=%s url=%s detail=%s)", media.MIME, media.Data, media.URL, media.Detail)
			}
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// values returns a prompt without its Data, for comparing.
func values(p winnow.Prompt) winnow.Prompt {
	p.Messages = clone(p.Messages)
	for i := range p.Messages {
		p.Messages[i].Data = nil
		for j := range p.Messages[i].Parts {
			p.Messages[i].Parts[j].Data = nil
		}
	}
	return p
}
