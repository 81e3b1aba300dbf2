package wire_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// attach returns an edit that adds texts to the first message.
func attach(texts ...string) func([]winnow.Message) []winnow.Message {
	return func(messages []winnow.Message) []winnow.Message {
		for _, text := range texts {
			messages[0].Parts = append(messages[0].Parts, textPart(text))
		}
		return messages
	}
}

func textsOf(m winnow.Message) (texts []string) {
	for _, p := range m.Parts {
		texts = append(texts, p.Text)
	}
	return texts
}

func TestStringContentStaysAString(t *testing.T) {
	for _, c := range []struct {
		format winnow.Provider
		body   string
	}{
		{winnow.OpenAIChat, `{"messages":[{"role":"user","content":%q,"trace":1}]}`},
		{winnow.OpenAIResponses, `{"input":[{"role":"user","content":%q}]}`},
		{winnow.OpenAIResponses, `{"input": %q }`},
		{winnow.Anthropic, `{"messages":[{"role":"user","content":%q}]}`},
		{winnow.Ollama, `{"messages":[{"role":"user","content":%q}]}`},
	} {
		plain := fmt.Sprintf(c.body, "Count.")
		out := rewrite(t, decode(t, c.format, plain), attach(digested, recalled))
		require.Equal(t, fmt.Sprintf(c.body, "Count.\n\n"+digested+"\n\n"+recalled), out)

		back := decode(t, c.format, out)
		require.Equal(t, []string{"Count.", digested, recalled}, textsOf(back.Prompt.Messages[0]))
		assert.Equal(t, out, encode(t, back, back.Prompt.Messages))
		assert.Equal(t, plain, rewrite(t, back, func(m []winnow.Message) []winnow.Message {
			m[0].Parts = m[0].Parts[:1]
			return m
		}))
		assert.Equal(t, fmt.Sprintf(c.body, "Count.\n\n"+recalled+"\n\n"+digested), rewrite(t, back, func(m []winnow.Message) []winnow.Message {
			slices.Reverse(m[0].Parts[1:])
			return m
		}))
		assert.Equal(t, fmt.Sprintf(c.body, "Count.\n\nPlease."), rewrite(t, decode(t, c.format, plain), attach("Please.")))
	}
}

func TestListContentStaysAList(t *testing.T) {
	for _, format := range []winnow.Provider{winnow.OpenAIChat, winnow.Anthropic} {
		out := rewrite(t, decode(t, format, `{"messages":[{"role":"user","content":[{"type":"text","text":"Count."}]}]}`), attach(digested))
		assert.EqualValues(t, 2, gjson.Get(out, "messages.0.content.#").Int())
		assert.Equal(t, []string{"Count.", digested}, textsOf(decode(t, format, out).Prompt.Messages[0]))
	}
}

func TestADigestIsFoundAfterAnEmptyStringAndInAMessageMadeByHand(t *testing.T) {
	b := decode(t, winnow.OpenAIChat, `{"messages":[{"role":"user","content":""}]}`)
	assert.Equal(t, digested, gjson.Get(rewrite(t, b, attach(digested)), "messages.0.content").Str)
	made := attach(digested)([]winnow.Message{winnow.User("Count.")})
	assert.Equal(t, "Count.\n\n"+digested, gjson.Get(encode(t, b, made), "messages.0.content").Str)
}

func TestOnlyTheUsersTextIsParted(t *testing.T) {
	for _, role := range []string{"system", "assistant", "tool"} {
		b := decode(t, winnow.OpenAIChat, fmt.Sprintf(`{"messages":[{"role":%q,"content":%q}]}`, role, "Look.\n\n"+digested))
		assert.Len(t, b.Prompt.Messages[0].Parts, 1, role)
	}
}

func TestACacheMarkDoesNotChangeWhatTheModelReads(t *testing.T) {
	const mark = `"cache_control":{"type":"ephemeral"}`
	marked := func(text string) string { return fmt.Sprintf(`[{"type":"text","text":%q,%s}]`, text, mark) }

	// The mark of a removed message lands on the string that holds the digest.
	b := decode(t, winnow.Anthropic, `{"messages":[{"role":"user","content":"Count."},{"role":"assistant","content":`+marked("Old.")+`},{"role":"assistant","content":"New."}]}`)
	out := encode(t, b, slices.Delete(attach(digested)(clone(b.Prompt.Messages)), 1, 2))
	require.Equal(t, marked("Count.\n\n"+digested), gjson.Get(out, "messages.0.content").Raw)

	// Fed back, that block takes a new digest in place of the old one.
	back := decode(t, winnow.Anthropic, out)
	require.Equal(t, []string{"Count.", digested}, textsOf(back.Prompt.Messages[0]))
	newer := "<context-digest>\nMore steps.\n</context-digest>"
	assert.Equal(t, marked("Count.\n\n"+newer), gjson.Get(rewrite(t, back, func(m []winnow.Message) []winnow.Message {
		m[0].Parts[1] = textPart(newer)
		return m
	}), "messages.0.content").Raw)

	// The harness makes a list of its newest message, only to mark it.
	b = decode(t, winnow.Anthropic, `{"messages":[{"role":"user","content":`+marked("Count.")+`}]}`)
	assert.Equal(t, marked("Count.\n\n"+recalled), gjson.Get(rewrite(t, b, attach(recalled)), "messages.0.content").Raw)
}

func TestBothFormsOfADigestAreAdopted(t *testing.T) {
	for _, opening := range []string{`"Count."`, `[{"type":"text","text":"Count."}]`} {
		b := decode(t, winnow.OpenAIChat, `{"messages":[{"role":"user","content":`+opening+`}]}`)
		for round := range 2 {
			for i := range 40 {
				reply := fmt.Sprintf("Crate %d of round %d holds pears, apples, plums and quinces, in that order.", i, round)
				b.Prompt.Messages = append(b.Prompt.Messages, winnow.Assistant(reply), winnow.User("Go on."))
			}
			// A new conversation has no checkpoint, so it can know the digest only by reading it.
			conversation, err := winnow.New(1000, strategies.Staged{}, nil)
			require.NoError(t, err)
			res, err := conversation.Fit(t.Context(), b.Prompt)
			require.NoError(t, err)
			require.Equal(t, winnow.Compacted, res.Report.Decision)
			out := encode(t, b, res.Messages)
			assert.Equal(t, opening[0], gjson.Get(out, "messages.0.content").Raw[0])
			assert.Equal(t, 1, strings.Count(out, "</context-digest>"))

			b = decode(t, winnow.OpenAIChat, out)
			assert.Equal(t, textsOf(res.Messages[0]), textsOf(b.Prompt.Messages[0]))
		}
	}
}
