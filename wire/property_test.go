package wire_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/wire"
)

// compact does at random what compaction and repair do to messages.
func compact(r *rand.Rand, messages []winnow.Message) (out []winnow.Message) {
	for _, m := range messages {
		var parts []winnow.Part
		for _, p := range m.Parts {
			switch roll := r.IntN(8); {
			case roll == 0:
				continue
			case p.Signature != "":
			case roll == 1 && p.Kind == winnow.KindResult:
				p.Media = nil
			case roll <= 4 && p.Kind == winnow.KindResult:
				p.Text, p.Media = []string{"[cut \"é\"]\n\x00", `{"a":1}`, "[]", ""}[r.IntN(4)], nil
			case roll == 1 && p.Kind == winnow.KindText:
				p.Text = "[cut]"
			case roll == 1 && p.Kind == winnow.KindMedia:
				p = textPart("[image]")
			}
			parts = append(parts, p)
		}
		if m.Role == winnow.RoleUser && r.IntN(4) == 0 {
			parts = append(parts, textPart([]string{digested, recalled}[r.IntN(2)]))
		}
		switch m.Parts = parts; {
		case len(parts) == 0:
		case m.Role == winnow.RoleUser && len(out) > 0 && out[len(out)-1].Role == winnow.RoleUser && r.IntN(2) == 0:
			out[len(out)-1].Parts = append(out[len(out)-1].Parts, parts...)
		default:
			out = append(out, m)
		}
	}
	return out
}

// requireFedBack checks that messages say the same once encoded and decoded again.
func requireFedBack(t require.TestingT, b *wire.Body, messages []winnow.Message) {
	out, err := b.Encode(messages)
	require.NoError(t, err)
	want, got := values(winnow.Prompt{Messages: messages}).Messages, values(decode(t, b.Prompt.Provider, out).Prompt).Messages
	// No body holds the mark of a tool's output. It is worked out anew from the reply before it.
	for _, p := range partsOf(slices.Concat(want, got), winnow.KindText) {
		p.ToolOutput = false
	}
	switch b.Prompt.Provider {
	case winnow.BedrockConverse:
		want, got = alternated(want), alternated(got)
	case winnow.Ollama:
		// A message has one member for each kind of part, so their order is fixed.
		order := []winnow.Kind{winnow.KindReasoning, winnow.KindMedia, winnow.KindText, winnow.KindCall}
		for _, m := range want {
			slices.SortStableFunc(m.Parts, func(p, q winnow.Part) int { return slices.Index(order, p.Kind) - slices.Index(order, q.Kind) })
		}
	}
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, want[i].Role, got[i].Role, "message %d", i)
		if !assert.ObjectsAreEqual(want[i].Parts, got[i].Parts) {
			require.Equal(t, asOneString(want[i].Parts), got[i].Parts, "message %d", i)
		}
	}
}

// alternated merges neighbours that have the same role.
func alternated(messages []winnow.Message) (out []winnow.Message) {
	for _, m := range messages {
		if last := len(out) - 1; last >= 0 && out[last].Role == m.Role {
			out[last].Parts = append(out[last].Parts, m.Parts...)
		} else {
			out = append(out, m)
		}
	}
	return out
}

// asOneString returns parts as they read back if their texts were written as one string. Only
// the framed texts at the end of a run of texts are then parts of their own.
func asOneString(parts []winnow.Part) (out []winnow.Part) {
	inside := false // a text that is not framed comes later in this run
	for _, p := range slices.Backward(parts) {
		if p.Kind == winnow.KindText && inside {
			out[0].Text = p.Text + digest.Joint + out[0].Text
			continue
		}
		out, inside = slices.Insert(out, 0, p), p.Kind == winnow.KindText && p.Text != digested && p.Text != recalled
	}
	return out
}

func TestCompactedMessagesFeedBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		for seed := range uint64(50) {
			r, b := rand.New(rand.NewPCG(seed, 0)), decode(t, format, fixture(t, format))
			for range 3 {
				messages := compact(r, b.Prompt.Messages)
				requireFedBack(t, b, messages)
				out := encode(t, b, messages)
				require.LessOrEqual(t, strings.Count(out, "cache_control")+strings.Count(out, "cachePoint"), 3)
				b = decode(t, format, out)
			}
		}
	})
}

// requireNextIsDecode also checks that both fail alike.
func requireNextIsDecode(t require.TestingT, prev *wire.Body, body []byte, opts *wire.Options) *wire.Body {
	want, wantErr := wire.Decode(body, opts)
	got, err := prev.Next(body)
	if wantErr != nil {
		require.EqualError(t, err, wantErr.Error())
		return prev
	}
	require.NoError(t, err)
	require.Equal(t, values(want.Prompt), values(got.Prompt))
	require.Equal(t, string(body), encode(t, got, got.Prompt.Messages))
	half := len(want.Prompt.Messages) / 2
	require.Equal(t, encode(t, want, want.Prompt.Messages[half:]), encode(t, got, got.Prompt.Messages[half:]))
	return got
}

func TestNextEqualsDecode(t *testing.T) {
	var sources []*wire.Body
	for _, format := range formats {
		sources = append(sources, decode(t, format, fixture(t, format)))
	}
	sources = append(sources, decode(t, "", marked(`"max_tokens":1,`, "a b c:5m")), decode(t, "", marked(`"max_tokens":12,"n":1,`, "a b c d e:5m")))
	rapid.Check(t, func(t *rapid.T) {
		b, err := wire.Decode([]byte(`{"input":"hi"}`), &wire.Options{ReadOnly: rapid.Bool().Draw(t, "read only")})
		require.NoError(t, err)
		source := rapid.IntRange(0, len(sources)-1)
		from := sources[source.Draw(t, "source")]
		for range 8 {
			messages := from.Prompt.Messages[:rapid.IntRange(0, len(from.Prompt.Messages)).Draw(t, "prefix")]
			body := []byte(encode(t, from, messages))
			switch rapid.IntRange(0, 5).Draw(t, "change") {
			case 0:
				from = sources[source.Draw(t, "source")]
			case 1:
				body = []byte(encode(t, from, compact(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), messages)))
			case 2:
				at := rapid.IntRange(0, len(body)-1).Draw(t, "damage")
				body = slices.Delete(body, at, at+1)
			case 3:
				body = bytes.Replace(body, []byte("{"), []byte(`{"stream":true,`), 1)
			}
			b = requireNextIsDecode(t, b, body, nil)
		}
	})
}

func FuzzDecode(f *testing.F) {
	var earlier []*wire.Body
	for i, format := range formats {
		f.Add(fixture(f, format), uint8(i), uint64(i))
		earlier = append(earlier, decode(f, format, fixture(f, format)))
	}
	f.Add([]byte(`{"input":"hi"}`), uint8(1), uint64(0))
	f.Add([]byte(marked("", "a:1h T c:5m d")), uint8(2), uint64(0))
	f.Fuzz(func(t *testing.T, body []byte, pick uint8, seed uint64) {
		_, _ = wire.Decode(body, nil)
		prev := earlier[int(pick)%len(earlier)]
		b := requireNextIsDecode(t, prev, body, &wire.Options{Format: prev.Prompt.Provider})
		if b == prev {
			return
		}
		require.True(t, json.Valid(body))
		decode(t, b.Prompt.Provider, encode(t, b, compact(rand.New(rand.NewPCG(seed, 0)), b.Prompt.Messages)))

		// In another format the messages count as made by hand, and may be refused.
		if out, err := earlier[seed%uint64(len(earlier))].Encode(b.Prompt.Messages); err == nil {
			require.True(t, json.Valid(out))
		}
	})
}

func TestAReadOnlyBodyIsEncodedAsAnyOther(t *testing.T) {
	for _, format := range formats {
		plain := decode(t, format, fixture(t, format))
		shared, err := wire.Decode(fixture(t, format), &wire.Options{Format: format, ReadOnly: true})
		require.NoError(t, err)
		at := slices.IndexFunc(plain.Prompt.Messages, func(m winnow.Message) bool { return m.Role == winnow.RoleUser })
		added := func(b *wire.Body, text string, end int) []winnow.Message {
			messages := slices.Clone(b.Prompt.Messages[:end])
			messages[at].Parts = append(slices.Clip(messages[at].Parts), winnow.Part{Kind: winnow.KindText, Text: text})
			return messages
		}
		for i, text := range []string{"One.", "One.", "One.", "Two.", "One."} {
			end := []int{len(plain.Prompt.Messages), at + 1}[i/2%2]
			got, err := shared.EncodeInto(make([]byte, i*40_000), added(shared, text, end))
			require.NoError(t, err)
			require.Equal(t, encode(t, plain, added(plain, text, end)), string(got), format)
		}
	}
}
