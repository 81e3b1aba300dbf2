package summarize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

func TestACutThatOnlyTheUsageShowsIsNoticed(t *testing.T) {
	const whole, cutPrompt, cutReply = "whole", "cut prompt", "cut reply"
	long := winnow.SummaryRequest{User: strings.Repeat(" pear", 9000), MaxTokens: 100, Spare: 1}
	eachFormat(t, func(t *testing.T, f format) {
		for _, c := range []struct {
			model                 string
			window, input, output int
			want                  string
		}{
			{"m", 0, 9000, 50, whole},
			{"m", 0, 7000, 50, whole},
			{"m", 0, 10, 5, whole},
			{"m", 0, 4098, 50, cutPrompt},
			{"m", 0, 8192, 50, cutPrompt},
			{"m", 7000, 7000, 50, cutPrompt},
			{"gpt-5", 0, 8192, 50, whole},
			{"gpt-5", 0, 9000, 101, cutReply},
			{"m", 0, 10_200, 39, cutReply},
		} {
			reply := "{" + fmt.Sprintf(f.usage, c.input, c.output) + "," + fill(f.finished, "notes")[1:]
			client, _ := f.inMemory(answer(200, reply))
			client.Model, client.Window = c.model, c.window
			got, err := client.Summarize(t.Context(), long)
			if c.want == cutPrompt {
				assert.ErrorContains(t, err, fmt.Sprintf("the server cut the prompt to %d tokens", c.input), c)
				assert.Zero(t, got, c)
			} else {
				assert.NoError(t, err, c)
				assert.Equal(t, winnow.Summary{Text: "notes", CutOff: c.want == cutReply, Usage: winnow.Usage{Input: c.input, Output: c.output}}, got, c)
			}
		}
	})
}

func TestAReplyWithNoReasonAndNoCountWasGivenUp(t *testing.T) {
	for _, f := range []format{chat, anthropic} {
		for output, want := range map[int]bool{0: true, 5: false} {
			reply := "{" + fmt.Sprintf(f.usage, 0, output) + `,"choices":[{"message":{"content":"no"}}],"content":[{"type":"text","text":"no"}]}`
			client, _ := f.inMemory(answer(200, reply))
			got, err := client.Summarize(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, winnow.Summary{Text: "no", CutOff: want}, got, reply)
		}
	}
}

func TestOllamaIsAskedForTheWindow(t *testing.T) {
	ollama := formats[4]
	client, s := ollama.inMemory(ollama.says("notes"))
	client.Window = 16_384
	_, err := client.Summarize(t.Context(), request)
	require.NoError(t, err)
	assert.EqualValues(t, 16_384, gjson.Get(s.requests()[0].body, "options.num_ctx").Int())
}

func TestBedrockNeedsAnAddress(t *testing.T) {
	_, err := summarize.Client{Provider: winnow.BedrockConverse, Model: "m"}.Summarize(t.Context(), request)
	assert.ErrorContains(t, err, "needs a BaseURL")
}
