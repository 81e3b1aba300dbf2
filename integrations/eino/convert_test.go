package eino

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

const textType, imageType = schema.ChatMessagePartTypeText, schema.ChatMessagePartTypeImageURL

var picture = schema.MessagePartCommon{URL: new("data:image/png;base64,AAAA")}

// samples has a message of every form.
func samples() map[string]*schema.Message {
	old := &schema.Message{Role: schema.User}
	_ = json.Unmarshal([]byte(`[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]`), &old.MultiContent)
	input := []schema.MessageInputPart{
		{Type: textType, Text: "Look", Extra: map[string]any{"mine": 1}},
		{Type: imageType, Image: &schema.MessageInputImage{MessagePartCommon: picture, Detail: "low"}},
	}
	return map[string]*schema.Message{
		"system":   schema.SystemMessage("Be brief"),
		"empty":    {Role: schema.Assistant},
		"plain":    {Role: schema.User, Content: "Look", Name: "ann", Extra: map[string]any{"mine": 1}},
		"listed":   {Role: schema.User, UserInputMultiContent: input},
		"old list": old,
		"unknown":  {Role: schema.User, UserInputMultiContent: []schema.MessageInputPart{{Type: "hologram", Text: "?"}}},
		"result":   {Role: schema.Tool, ToolCallID: "c", ToolName: "shot", UserInputMultiContent: input, Extra: map[string]any{"mine": 1}},
		"generated": {Role: schema.Assistant, Content: "Here", AssistantGenMultiContent: []schema.MessageOutputPart{
			{Type: schema.ChatMessagePartTypeReasoning, Reasoning: &schema.MessageOutputReasoning{Text: "Hm", Signature: "s"}},
			{Type: textType, Text: "Here", Extra: map[string]any{geminiSignature: []byte("t")}},
			{Type: imageType, Image: &schema.MessageOutputImage{MessagePartCommon: picture}},
		}},
		"thinking": {
			Role: schema.Assistant, Content: "Reading", ReasoningContent: "Hm",
			ToolCalls:    []schema.ToolCall{{ID: "c", Function: schema.FunctionCall{Name: "shot", Arguments: "{}"}, Extra: map[string]any{geminiSignature: []byte{0xff}}}},
			ResponseMeta: &schema.ResponseMeta{FinishReason: "tool_use"},
			Extra:        map[string]any{claudeThinking: "Hm", claudeSignature: "s", "mine": 1},
		},
	}
}

// bare returns parts without what ties them to a message.
func bare(parts []winnow.Part) []winnow.Part {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Data = nil
	}
	return parts
}

// edited returns a sample as it is after an edit of its parts, and checks that
// it reads back as those parts and that the sample itself has not changed.
func edited(t *testing.T, name string, edit func([]winnow.Part) []winnow.Part) *schema.Message {
	t.Helper()
	original := samples()[name]
	m := toWinnow(original)
	m.Parts = edit(m.Parts)
	out := fromWinnow([]winnow.Message{m})
	require.Len(t, out, 1)
	assert.Equal(t, bare(m.Parts), bare(toWinnow(out[0]).Parts))
	assert.Equal(t, samples()[name], original)
	return out[0]
}

func withDigest(text string) func([]winnow.Part) []winnow.Part {
	return func(parts []winnow.Part) []winnow.Part { return append(parts, winnow.User(text).Parts...) }
}

func TestUntouchedMessageIsTheOriginal(t *testing.T) {
	for name, m := range samples() {
		out := fromWinnow([]winnow.Message{toWinnow(m)})
		require.Len(t, out, 1, name)
		assert.Same(t, m, out[0], name)
	}
}

func TestReadsSignaturesAndMedia(t *testing.T) {
	assert.Equal(t, []winnow.Part{
		{Kind: winnow.KindReasoning, Text: "Hm", Signature: "s"},
		{Kind: winnow.KindText, Text: "Reading"},
		{Kind: winnow.KindCall, ID: "c", Name: "shot", Text: "{}", Signature: "/w=="},
	}, bare(toWinnow(samples()["thinking"]).Parts))
	assert.Equal(t, []winnow.Part{
		{Kind: winnow.KindResult, ID: "c", Text: "Look", Media: []winnow.Media{{MIME: "image/png", Data: "AAAA", Detail: "low"}}},
	}, bare(toWinnow(samples()["result"]).Parts))
}

func TestDigestComesBackAsItsOwnPart(t *testing.T) {
	plain := edited(t, "plain", withDigest("Digest"))
	assert.Equal(t, &schema.Message{
		Role: schema.User, Content: "Look\n\nDigest", Name: "ann", Extra: map[string]any{"mine": 1, digestKey: "Digest"},
	}, plain)

	next := toWinnow(plain)
	next.Parts = withDigest("Newer")(next.Parts[:1])
	assert.Equal(t, "Look\n\nNewer", fromWinnow([]winnow.Message{next})[0].Content)

	listed := edited(t, "listed", withDigest("Digest"))
	assert.Equal(t, samples()["listed"].UserInputMultiContent, listed.UserInputMultiContent[:2])
	assert.Len(t, edited(t, "old list", withDigest("Digest")).MultiContent, 3)
	assert.Equal(t, []*schema.Message{schema.UserMessage("Digest")}, fromWinnow([]winnow.Message{winnow.User("Digest")}))
}

func TestRemovedReasoningTakesOnlyItsOwnFields(t *testing.T) {
	rest := func(parts []winnow.Part) []winnow.Part { return parts[1:] }
	want := samples()["thinking"]
	want.ReasoningContent, want.Extra = "", map[string]any{"mine": 1}
	assert.Equal(t, want, edited(t, "thinking", rest))

	want = samples()["generated"]
	want.AssistantGenMultiContent = want.AssistantGenMultiContent[1:]
	assert.Equal(t, want, edited(t, "generated", rest))
}

func TestSignaturesChangedInRecoveryGoOut(t *testing.T) {
	out := edited(t, "thinking", func(parts []winnow.Part) []winnow.Part {
		parts[2].Signature = "stand-in"
		return parts
	})
	assert.Equal(t, []byte("stand-in"), out.ToolCalls[0].Extra[geminiSignature])

	out = edited(t, "generated", func(parts []winnow.Part) []winnow.Part {
		parts[1].Signature = ""
		return parts
	})
	assert.Empty(t, out.AssistantGenMultiContent[1].Extra)
}

func TestMediaTurnsIntoText(t *testing.T) {
	for _, name := range []string{"listed", "old list", "generated"} {
		out := edited(t, name, func(parts []winnow.Part) []winnow.Part { return withDigest("[image]")(parts[:len(parts)-1]) })
		assert.Equal(t, samples()[name].Content, out.Content)
	}
}

func TestCutResultKeepsItsEnvelope(t *testing.T) {
	out := edited(t, "result", func(parts []winnow.Part) []winnow.Part {
		parts[0].Text, parts[0].Media = "[cut]", nil
		return parts
	})
	assert.Equal(t, &schema.Message{Role: schema.Tool, ToolCallID: "c", ToolName: "shot", Content: "[cut]", Extra: map[string]any{"mine": 1}}, out)
}

func TestRepairedResultBecomesAToolMessage(t *testing.T) {
	call, user := samples()["thinking"], samples()["plain"]
	repaired := toWinnow(user)
	repaired.Parts = slices.Insert(repaired.Parts, 0, winnow.Part{Kind: winnow.KindResult, ID: "c", Text: "interrupted", Error: true})
	assert.Equal(t,
		[]*schema.Message{call, schema.ToolMessage("interrupted", "c", schema.WithToolName("shot")), user},
		fromWinnow([]winnow.Message{toWinnow(call), repaired}))
}

func TestToolSearchResultIsPinned(t *testing.T) {
	found := schema.MessageInputPart{
		Type:             schema.ChatMessagePartTypeToolSearchResult,
		ToolSearchResult: &schema.ToolSearchResult{Tools: []*schema.ToolInfo{{Name: "deploy"}}},
	}
	result := resultOf(&schema.Message{Role: schema.Tool, UserInputMultiContent: []schema.MessageInputPart{found}})
	assert.True(t, result.Pinned)
	assert.Contains(t, result.Text, "deploy")
}

func TestAPromptHasItsSpeakersAndItsModel(t *testing.T) {
	f := fittedModel{opts: &Options{Model: "gpt-4o"}}
	prompt, err := f.prompt([]*schema.Message{samples()["plain"]}, nil)
	require.NoError(t, err)
	assert.Equal(t, "ann", prompt.Messages[0].Name)
	assert.Equal(t, "gpt-4o", prompt.Model)
}
