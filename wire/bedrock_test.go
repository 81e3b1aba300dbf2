package wire_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
)

const point = `{"cachePoint":{"type":"default"}}`

func TestMovingACachePointChangesNoMessage(t *testing.T) {
	want := values(decode(t, winnow.BedrockConverse, alternating(`{"text":"a"},{"text":"b"}`)).Prompt).Messages
	for _, blocks := range []string{point + `,{"text":"a"},{"text":"b"}`, `{"text":"a"},` + point + `,{"text":"b"}`, `{"text":"a"},{"text":"b"},` + point} {
		assert.Equal(t, want, values(decode(t, winnow.BedrockConverse, alternating(blocks)).Prompt).Messages, blocks)
	}
	assert.Len(t, decode(t, winnow.BedrockConverse, alternating(point)).Prompt.Messages[0].Parts, 1, "the message is not empty")
}

func TestACachePointOutlivesItsMessage(t *testing.T) {
	b := decode(t, "", alternating(`{"text":"a"}`, `{"text":"b"}`, `{"text":"c"},`+point, `{"text":"d"}`, `{"text":"e"},`+point))
	out := encode(t, b, slices.Delete(attach("digest")(clone(b.Prompt.Messages)), 1, 3))
	assert.Equal(t, alternating(`{"text":"a"},{"text":"digest"},`+point, `{"text":"d"}`, `{"text":"e"},`+point), out)
}

func TestBedrocksRolesStillAlternate(t *testing.T) {
	b := decode(t, "", alternating(`{"text":"a"}`, `{"toolUse":{"toolUseId":"t"}}`))
	out := encode(t, b, append(clone(b.Prompt.Messages), winnow.ToolResult("t", "b"), winnow.User("c"), winnow.User("d")))
	assert.Equal(t, alternating(`{"text":"a"}`, `{"toolUse":{"toolUseId":"t"}}`,
		`{"toolResult":{"toolUseId":"t","content":[{"text":"b"}]}},{"text":"c"},{"text":"d"}`), out)

	out = encode(t, b, []winnow.Message{winnow.User("a"), winnow.System("b"), winnow.System("c")})
	assert.Equal(t, `["user","system"]`, gjson.Get(out, "messages.#.role").Raw)

	// Neighbours that the harness sent are its own affair.
	b = decode(t, "", strings.Replace(alternating(`{"text":"a"}`, `{"text":"b"}`), "assistant", "user", 1))
	assert.EqualValues(t, 2, gjson.Get(rewrite(t, b, attach("digest")), "messages.#").Int())
}

func TestOnlyModelsThatTakeAStatusAreGivenOne(t *testing.T) {
	failure := winnow.Message{Role: winnow.RoleUser, Parts: []winnow.Part{{Kind: winnow.KindResult, ID: "t", Text: "interrupted", Error: true}}}
	for model, want := range map[string]string{"us.anthropic.claude-opus-5": "error", "us.amazon.nova-pro-v1:0": "error", "meta.llama4-scout": ""} {
		out := encode(t, decode(t, "", `{"modelId":"`+model+`","messages":[]}`), []winnow.Message{failure})
		assert.Equal(t, want, gjson.Get(out, "messages.0.content.0.toolResult.status").Str, model)
	}
}

func TestBedrocksCitationsFollowTheirSources(t *testing.T) {
	const words = `{"text":"And?"}`
	document := func(name string) string { return `{"document":{"name":"` + name + `","source":{"text":"x"}}}` }
	cites := func(name, index string) string {
		return `{"citationsContent":{"content":[{"text":"So."}],"citations":[{"title":"` + name + `","location":{"documentPage":{"documentIndex":` + index + `}}}]}}`
	}
	b := decode(t, "", alternating(words, words, document("old"), words, document("new"), cites("old", "0")+","+cites("new", "1")))
	out := encode(t, b, slices.Delete(clone(b.Prompt.Messages), 1, 3))
	assert.Equal(t, alternating(words, words, document("new"), `{"text":"So."},`+cites("new", "0")), out)
}
