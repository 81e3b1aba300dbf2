package wire_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
)

func document(title, text string) string {
	return fmt.Sprintf(`{"type":"document","title":%q,"citations":{"enabled":true},"source":{"type":"text","data":%q}}`, title, text)
}

func cites(citations ...string) string {
	return `{"type":"text","text":"So it says.","citations":[` + strings.Join(citations, ",") + `]}`
}

func ofDocument(index int, title string) string {
	return fmt.Sprintf(`{"type":"char_location","document_index":%d,"document_title":%q}`, index, title)
}

// alternating returns an Anthropic body in which the user and the model take turns to send one
// list of blocks each.
func alternating(contents ...string) string {
	messages := make([]string, len(contents))
	for i, blocks := range contents {
		messages[i] = fmt.Sprintf(`{"role":%q,"content":[%s]}`, []string{"user", "assistant"}[i%2], blocks)
	}
	return `{"messages":[` + strings.Join(messages, ",") + `]}`
}

func TestCitationsFollowTheirSources(t *testing.T) {
	const words = `{"type":"text","text":"And?"}`
	searched := func(url string) string {
		return fmt.Sprintf(`{"type":"web_search_tool_result","content":[{"type":"web_search_result","url":%q,"encrypted_content":"x"}]}`, url)
	}
	ofPage := func(url string) string { return fmt.Sprintf(`{"url":%q,"encrypted_index":"x"}`, url) }
	found := func(source string) string {
		return fmt.Sprintf(`{"type":"tool_result","content":[{"type":"search_result","source":%q,"content":[]}]}`, source)
	}
	ofResult := func(index int, source string) string {
		return fmt.Sprintf(`{"search_result_index":%d,"source":%q}`, index, source)
	}
	fetched := `{"type":"web_fetch_tool_result","content":{"type":"web_fetch_result","content":` + document("page", "p") + `}}`
	a, b, c := document("a", "1"), document("b", "2"), document("c", "3")

	// In each case the second and third messages are removed, and the last one cites.
	for name, c := range map[string]struct {
		contents []string
		want     string
	}{
		"an earlier document keeps its number": {[]string{a, words, b, cites(ofDocument(0, "a"), ofDocument(1, "b"))}, cites(ofDocument(0, "a"))},
		"a later document is renumbered":       {[]string{a, words, b, words, c, cites(ofDocument(2, "c"))}, cites(ofDocument(1, "c"))},
		"a reply to the compacted request":     {[]string{a, words, b, words, c, cites(ofDocument(1, "c"))}, cites(ofDocument(1, "c"))},
		"a fetched page is a document":         {[]string{words, fetched, words, words, c, cites(ofDocument(1, "c"))}, cites(ofDocument(0, "c"))},
		"search results are numbered apart": {
			[]string{a, words, found("old"), words, found("new"), cites(ofResult(0, "old"), ofResult(1, "new"), ofDocument(0, "a"))},
			cites(ofResult(0, "new"), ofDocument(0, "a")),
		},
		"a page whose search is gone": {
			[]string{words, searched("old"), words, searched("new"), words, cites(ofPage("old"), ofPage("new"))}, cites(ofPage("new")),
		},
		"a citation that could mean either of two": {
			[]string{words, words, document("", "1"), words, document("", "2"), cites(ofDocument(0, ""))}, `{"type":"text","text":"So it says."}`,
		},
	} {
		out := rewrite(t, decode(t, winnow.Anthropic, alternating(c.contents...)), func(m []winnow.Message) []winnow.Message { return slices.Delete(m, 1, 3) })
		assert.Equal(t, c.want, gjson.Get(out, "messages|@reverse|0.content.0").Raw, name)
	}

	// Cutting a result takes the sources in it too.
	out := rewrite(t, decode(t, winnow.Anthropic, alternating(found("old"), cites(ofResult(0, "old")))), func(m []winnow.Message) []winnow.Message {
		m[0].Parts[0].Text = "[cut]"
		return m
	})
	assert.NotContains(t, out, "citations")
}

// The model cites by the numbers of the request that it was sent, while the harness keeps its
// full history. Titles repeat, so each citation also quotes the document that it means.
func TestNoCitationEverPointsAtAnotherDocument(t *testing.T) {
	kept := 0
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		contents, removed, last := []string{document("first", "0")}, map[int]bool{}, ""
		for step := 1; step < 14; step++ {
			compacted := step > 2 && r.IntN(3) == 0
			if compacted {
				removed[r.IntN(step-2)] = true
			}
			b := decode(t, winnow.Anthropic, alternating(contents...))
			messages := b.Prompt.Messages[:1:1]
			for i := range step - 1 {
				if !removed[i] {
					messages = append(messages, b.Prompt.Messages[1+2*i:3+2*i]...)
				}
			}
			out := encode(t, b, messages)
			require.True(t, compacted || strings.HasPrefix(out, strings.TrimSuffix(last, "]}")), "the request should extend the last")
			last = out

			documents := gjson.Get(out, `messages.#.content.0|#(type=="document")#`).Array()
			for _, c := range gjson.Get(out, `messages.#(role=="assistant")#.content.0.citations.0`).Array() {
				require.Equal(t, c.Get("cited_text").Str, documents[c.Get("document_index").Int()].Get("source.data").Str)
				if len(removed) > 0 {
					kept++
				}
			}
			at := r.IntN(len(documents))
			citation := fmt.Sprintf(`{"document_index":%d,"document_title":%s,"cited_text":%s}`, at, documents[at].Get("title").Raw, documents[at].Get("source.data").Raw)
			contents = append(contents, cites(citation), document([]string{"", "same", fmt.Sprint("title ", step)}[r.IntN(3)], fmt.Sprint(step)))
		}
	}
	assert.Greater(t, kept, 500)
}
