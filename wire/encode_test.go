package wire_test

import (
	"bytes"
	"encoding/base64"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func TestUnchangedBodyIsTheSameSlice(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		body := bytes.ReplaceAll(fixture(t, format), []byte("\n"), []byte("\r\n"))
		b := decode(t, format, body)
		out, err := b.Encode(clone(b.Prompt.Messages))
		require.NoError(t, err)
		assert.Len(t, out, len(body))
		assert.Same(t, &body[0], &out[0])
	})
}

func TestEveryPrefixEncodes(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		for n := range b.Prompt.Messages {
			want := values(b.Prompt)
			want.Messages = want.Messages[:n]
			assert.Equal(t, want, values(decode(t, format, encode(t, b, b.Prompt.Messages[:n])).Prompt))
		}
	})
}

// The golden files show each kind of result cut, with unknown fields and spacing kept.
func TestCutResultsAndAppendDigest(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		messages := clone(b.Prompt.Messages)
		for _, p := range partsOf(messages, winnow.KindResult) {
			p.Text, p.Media = "[cut]", nil
		}
		opening := &messages[slices.IndexFunc(messages, func(m winnow.Message) bool { return m.Role == winnow.RoleUser })]
		opening.Parts = append(opening.Parts, textPart(digested))
		golden(t, string(format)+".cut.json", encode(t, b, messages))
		requireFedBack(t, b, messages)
	})
}

func TestAnswersTakeTheirShapeFromTheCall(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		messages := clone(b.Prompt.Messages)
		for _, p := range partsOf(messages, winnow.KindResult) {
			*p = winnow.Part{Kind: winnow.KindResult, ID: p.ID, Text: "interrupted", Error: true}
		}
		out := encode(t, b, messages)
		for _, p := range partsOf(decode(t, format, out).Prompt.Messages, winnow.KindResult) {
			assert.Equal(t, "interrupted", p.Text)
		}
		shape := map[winnow.Provider]string{
			winnow.OpenAIChat:      `[messages.#.role,messages.6.name]`,
			winnow.OpenAIResponses: `[input.#.type,input.15.id,input.16.status]`,
			winnow.Anthropic:       `[messages.2.content.0.is_error]`,
			winnow.Gemini:          `[contents.2.parts.#.function*.name,contents.2.parts.2.functionResponse.response.@keys]`,
			winnow.Ollama:          `[messages.#.role,messages.#.tool_name,messages.#.tool_call_id]`,
			winnow.BedrockConverse: `[messages.#.role,messages.2.content.#.toolResult.toolUseId]`,
		}[format]
		assert.JSONEq(t, gjson.GetBytes(fixture(t, format), shape).Raw, gjson.Get(out, shape).Raw)
		assert.Equal(t, format == winnow.Anthropic, gjson.Get(out, "messages.2.content.1.toolset_name").Str == "computer")
	})
}

func TestCutScreenshotIsStillAnImage(t *testing.T) {
	out := rewrite(t, decode(t, "", fixture(t, winnow.OpenAIResponses)), func(m []winnow.Message) []winnow.Message {
		m[13].Parts[0].Text, m[13].Parts[0].Media = "[gone 🍐]", nil
		return m
	})
	data := strings.TrimPrefix(gjson.Get(out, "input.13.output.image_url").Str, "data:image/png;base64,")
	image, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	require.NoError(t, err)
	assert.Equal(t, 1, image.Bounds().Dx())
}

func TestHandMadeMessages(t *testing.T) {
	picture := winnow.Media{MIME: "image/png", Data: "UElYRUxT"}
	reply := winnow.Assistant("Looking.", winnow.Call("t1", "read", `{"path":"a.csv"}`), winnow.Call("t2", "photograph", "{}"))
	reply.Parts = slices.Insert(reply.Parts, 0, winnow.Part{Kind: winnow.KindReasoning, Text: "Hm.", Signature: "c2VhbA=="})
	messages := []winnow.Message{
		{Role: winnow.RoleUser, Parts: []winnow.Part{textPart("Count \"these\"."), {Kind: winnow.KindMedia, Media: []winnow.Media{
			picture, {MIME: "image/png", URL: "https://example.com/a.png", Detail: "low"},
			{MIME: "application/pdf", Data: "UElYRUxT"}, {MIME: "application/pdf", URL: "file-7"},
		}}}},
		reply,
		winnow.ToolResult("t1", "pears,12"),
		{Role: winnow.RoleTool, Parts: []winnow.Part{{Kind: winnow.KindResult, ID: "t2", Text: "blurred", Error: true, Media: []winnow.Media{picture}}}},
		winnow.Assistant("Twelve."),
		winnow.User("Thanks."),
		winnow.System("Be brief."),
	}
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		list := map[winnow.Provider]string{winnow.OpenAIResponses: "input", winnow.Gemini: "contents"}[format]
		if list == "" {
			list = "messages"
		}
		b, messages, media := decode(t, format, `{"`+list+`":[]}`), clone(messages), 4
		if format == winnow.Ollama {
			_, err := b.Encode(messages)
			require.EqualError(t, err, "wire: message 0, part 1: Ollama takes no media but images in base64")
			messages[0].Parts[1].Media, media = []winnow.Media{picture}, 1
		}
		out := encode(t, b, messages)
		golden(t, string(format)+".made.json", gjson.Get(out, `@pretty:{"width":160}`).Raw)
		assert.Len(t, partsOf(decode(t, format, out).Prompt.Messages, winnow.KindMedia), media)
	})
}

func TestSingleValuesBecomeLists(t *testing.T) {
	for body, want := range map[string]string{
		`{"input": "hi" }`:                     `{"input": [{"role":"user","content":"hi"},{"role":"user","content":"more"}] }`,
		`{"contents":{"parts":{"text":"hi"}}}`: `{"contents":[{"parts":{"text":"hi"}},{"role":"user","parts":[{"text":"more"}]}]}`,
	} {
		b := decode(t, "", body)
		assert.Equal(t, body, encode(t, b, b.Prompt.Messages))
		assert.Equal(t, want, rewrite(t, b, func(m []winnow.Message) []winnow.Message {
			return append(m, winnow.User("more"))
		}))
	}
}

func TestEditsInPlaceAreNeverHidden(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		messages := b.Prompt.Messages
		for _, kind := range []winnow.Kind{winnow.KindText, winnow.KindReasoning, winnow.KindResult} {
			for _, p := range partsOf(messages, kind) {
				p.Text, p.Signature = "edited", ""
			}
		}
		for _, p := range partsOf(messages, winnow.KindCall) {
			p.Text, p.Name, p.Signature = `{"edited":1}`, "edited", ""
		}
		for _, p := range partsOf(messages, winnow.KindMedia) {
			if p.Media[0].Data = "R0lG"; format != winnow.Ollama { // Ollama's images have no type.
				p.Media[0] = winnow.Media{MIME: "image/gif", Data: "R0lG"}
			}
		}
		for _, p := range partsOf(messages, winnow.KindResult) {
			p.Media = nil
		}
		messages[len(messages)-1].Role = winnow.RoleAssistant
		requireFedBack(t, b, messages)
	})
}

func TestRepeatedKeysCannotHideAnEdit(t *testing.T) {
	out := rewrite(t, decode(t, "", `{"messages":[{"role":"user","content":"old","c\u006fntent":"older"}]}`), func(m []winnow.Message) []winnow.Message {
		assert.Equal(t, "older", m[0].Parts[0].Text)
		m[0].Parts[0].Text = "new"
		return m
	})
	assert.NotContains(t, out, "old")
}

func TestSignedTextCannotBeEdited(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b, signed := decode(t, format, fixture(t, format)), 0
		for i, m := range b.Prompt.Messages {
			for j, p := range m.Parts {
				if p.Signature != "" {
					messages := clone(b.Prompt.Messages)
					messages[i].Parts[j].Text = `{"shortened":true}`
					_, err := b.Encode(messages)
					assert.ErrorContains(t, err, "signed part must be kept whole")
					signed++
				}
			}
		}
		assert.Equal(t, format != winnow.Ollama, signed > 1, "only Ollama signs nothing")
	})
}

func TestSignatureStaysOnItsCallWhenTheTurnIsEdited(t *testing.T) {
	out := rewrite(t, decode(t, "", fixture(t, winnow.Gemini)), func(m []winnow.Message) []winnow.Message {
		m[1].Parts = m[1].Parts[1:]
		return m
	})
	assert.Equal(t, gjson.GetBytes(fixture(t, winnow.Gemini), "contents.1.parts.1").Raw, gjson.Get(out, "contents.1.parts.0").Raw)
}

func TestSlicedArgumentsAreRefused(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		call := partsOf(b.Prompt.Messages, winnow.KindCall)[0]
		call.Text, call.Signature = call.Text[:8], ""
		out, err := b.Encode(b.Prompt.Messages)
		assert.Regexp(t, `^wire: message \d, part \d: the call's arguments are`, err)
		assert.Nil(t, out)
	})
}

func TestNothingEmptyIsWritten(t *testing.T) {
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		b := decode(t, format, fixture(t, format))
		messages := append(clone(b.Prompt.Messages), winnow.User(" \n"), winnow.Assistant(""))
		last := &messages[len(messages)-3]
		last.Parts = append(last.Parts, textPart(""), winnow.Part{Kind: winnow.KindMedia})
		assert.JSONEq(t, string(fixture(t, format)), encode(t, b, messages))
	})
}

func TestUnknownRolesAndKindsAreRefused(t *testing.T) {
	b := decode(t, "", `{"messages":[]}`)
	_, err := b.Encode([]winnow.Message{winnow.User("hi"), {Role: "robot"}})
	assert.EqualError(t, err, `wire: message 1: unknown role "robot"`)
	_, err = b.Encode([]winnow.Message{{Role: winnow.RoleUser, Parts: []winnow.Part{{Text: "hi"}}}})
	assert.EqualError(t, err, `wire: message 0, part 0: unknown kind ""`)
}

func TestToolSchemaReadsBack(t *testing.T) {
	tool := winnow.Tool{Name: "recall", Description: `Read "<ref>".`, Schema: `{"properties":{"ref":{"type":"string"}},"type":"object"}`}
	eachFormat(t, func(t *testing.T, format winnow.Provider) {
		definition, err := wire.ToolSchema(format, tool)
		require.NoError(t, err)
		body := fixture(t, format)
		body = bytes.Replace(body, []byte(gjson.GetBytes(body, "[tools.0,toolConfig.tools.0].0").Raw), definition, 1)
		assert.Equal(t, tool, decode(t, format, body).Prompt.Tools[0])

		for _, bad := range []winnow.Tool{{}, {Name: "x", Schema: "{"}, {Name: "x", Schema: "[]"}} {
			_, err = wire.ToolSchema(format, bad)
			assert.Error(t, err)
		}
	})
	_, err := wire.ToolSchema("", tool)
	assert.ErrorContains(t, err, "unknown format")
}

func TestAChatMessageNamesItsSpeaker(t *testing.T) {
	b := decode(t, winnow.OpenAIChat, `{"messages":[{"role":"system","name":"rules","content":"a"},{"role":"user","name":"ann","content":"b"},`+
		`{"role":"assistant","name":"clerk","content":"c"},{"role":"function","name":"read","content":"d"}]}`)
	var names []string
	for _, m := range b.Prompt.Messages {
		names = append(names, m.Name)
	}
	assert.Equal(t, []string{"", "ann", "clerk", ""}, names)

	out := rewrite(t, b, func(m []winnow.Message) []winnow.Message {
		m[0].Parts[0].Text, m[1].Name, m[2].Name = "edited", "bob", ""
		return append(m, winnow.Message{Role: winnow.RoleUser, Name: "eve", Parts: []winnow.Part{textPart("e")}})
	})
	assert.Equal(t, `["rules","bob","read","eve"]`, gjson.Get(out, "messages.#.name").Raw)

	// The other formats have no place for a name, so giving one changes nothing.
	body := fixture(t, winnow.Anthropic)
	assert.Equal(t, string(body), rewrite(t, decode(t, winnow.Anthropic, body), func(m []winnow.Message) []winnow.Message {
		m[0].Name = "ann"
		return m
	}))
}
