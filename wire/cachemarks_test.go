package wire_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
)

// marked builds an Anthropic body with a message for each word. A word is the
// message's text, then ":5m" or ":1h" for a cache mark. "T" is thinking.
func marked(top, words string) string {
	var messages []string
	for i, word := range strings.Fields(words) {
		text, ttl, _ := strings.Cut(word, ":")
		block := fmt.Sprintf(`"type":"text","text":%q`, text)
		if text == "T" {
			block = `"type":"thinking","thinking":"T","signature":"s"`
		}
		if ttl != "" {
			block += fmt.Sprintf(`,"cache_control":{"type":"ephemeral","ttl":%q}`, ttl)
		}
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":[{%s}]}`, []string{"user", "assistant"}[i%2], block))
	}
	return `{` + top + `"messages":[` + strings.Join(messages, ",") + `]}`
}

func marksIn(body string) string {
	var words []string
	for _, block := range gjson.Get(body, "messages.#.content|@flatten").Array() {
		words = append(words, strings.TrimSuffix(block.Get("text").Str+block.Get("thinking").Str+":"+block.Get("cache_control.ttl").Str, ":"))
	}
	return strings.Join(words, " ")
}

func TestCacheMarks(t *testing.T) {
	const (
		automatic = `"cache_control":{"type":"ephemeral"},`
		system    = `"system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral"}}],`
		digest    = -1
	)
	for _, c := range []struct {
		name, top, words string
		keep             []int
		want             string
	}{
		{"a lost mark covers the digest", "", "a b:5m c d e:5m", []int{0, digest, 3, 4}, "a digest:5m d e:5m"},
		{"the opening's mark stays put", "", "a:1h b c d e:5m", []int{0, digest, 3, 4}, "a:1h digest d e:5m"},
		{"the longer life wins a shared place", "", "a b:1h c:5m d e", []int{0, 3, 4}, "a:1h d e"},
		{"none lands on thinking", "", "a T c:5m d e", []int{0, 1, 3, 4}, "a:5m T d e"},
		{"none is doubled", "", "a:1h b:5m c d e", []int{0, 3, 4}, "a:1h d e"},
		{"marks beyond a prefix vanish", "", "a b c d:5m e:5m", []int{0, digest, 2}, "a digest c"},
		{"a long life never follows a short one", "", "a:1h b c:5m", []int{2, 1, 0}, "c:5m b a"},
		{"four at most", automatic + system, "a:5m b:5m c d", []int{0, 1, 1, 3}, "a b:5m b:5m d"},
		{"the last block is the automatic mark's", automatic, "a b:1h c", []int{2, 0}, "c a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			out := rewrite(t, decode(t, winnow.Anthropic, marked(c.top, c.words)), func(all []winnow.Message) (kept []winnow.Message) {
				for _, i := range c.keep {
					if i == digest {
						kept[0].Parts = append(kept[0].Parts, textPart("digest"))
					} else {
						kept = append(kept, all[i])
					}
				}
				return kept
			})
			assert.Equal(t, c.want, marksIn(out))
		})
	}
}

func TestMarkMovesOntoStringContent(t *testing.T) {
	b := decode(t, "", fixture(t, winnow.Anthropic))
	out := encode(t, b, slices.Concat(b.Prompt.Messages[:1], b.Prompt.Messages[4:]))
	assert.Equal(t, `[{"type":"text","text":"Why is the p\u00e9ar count off?","cache_control":{"type": "ephemeral"}}]`, gjson.Get(out, "messages.0.content").Raw)
}
