package testkit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

type msgs = []winnow.Message

const firstTask = "Fix the build."

var (
	onChat      = winnow.Prompt{Provider: winnow.OpenAIChat}
	onResponses = winnow.Prompt{Provider: winnow.OpenAIResponses}
	onAnthropic = winnow.Prompt{Provider: winnow.Anthropic, Model: "claude-opus-5-5"}
	onGemini    = winnow.Prompt{Provider: winnow.Gemini}
)

func afterTask(steps ...msgs) msgs {
	return append(msgs{winnow.User(firstTask)}, slices.Concat(steps...)...)
}

// buildLog returns n distinct lines of about ten tokens.
func buildLog(tag string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%s: building the package with number %d\n", tag, i)
	}
	return b.String()
}

func toolStep(id, tool, arguments, output string) msgs {
	return msgs{winnow.Assistant("", winnow.Call(id, tool, arguments)), winnow.ToolResult(id, output)}
}

func buildStep(id, output string) msgs {
	return toolStep(id, "bash", fmt.Sprintf(`{"command":"make %s"}`, id), output)
}

// buildSteps returns n steps of about 300 tokens, whose ids are the tag and a number.
func buildSteps(tag string, n int) (steps msgs) {
	for i := range n {
		id := fmt.Sprint(tag, i)
		steps = append(steps, buildStep(id, buildLog(id, 28))...)
	}
	return steps
}

// withThinking puts signed reasoning at the start of every reply.
func withThinking(messages msgs) msgs {
	messages = copyOf(messages)
	for i := range messages {
		if m := &messages[i]; m.Role == winnow.RoleAssistant {
			m.Parts = slices.Insert(m.Parts, 0, winnow.Part{Kind: winnow.KindReasoning, Text: fmt.Sprint("Thought ", i), Signature: fmt.Sprint("seal", i)})
		}
	}
	return messages
}

func messageOf(role winnow.Role, parts ...winnow.Part) winnow.Message {
	return winnow.Message{Role: role, Parts: parts}
}

func wordsPart(text string) winnow.Part { return winnow.Part{Kind: winnow.KindText, Text: text} }

func resultPart(id, text string) winnow.Part { return winnow.ToolResult(id, text).Parts[0] }

func outputOf(messages msgs, id string) string {
	for _, p := range partsOf(messages, winnow.KindResult) {
		if p.ID == id {
			return p.Text
		}
	}
	return ""
}

// smallWindow holds about thirteen build steps.
const smallWindow = 4000

// playWell plays a history in a small window. Every request must fit and be well
// formed, and there must be a compaction.
func playWell(t *testing.T, s winnow.Compactor, head winnow.Prompt, history msgs, each func(exchange)) (*harness, exchange) {
	t.Helper()
	h, compactions := newHarness(t, smallWindow, s, head, nil), 0
	last := h.play(history, func(x exchange) {
		require.Nil(t, x.tooLarge)
		require.LessOrEqual(t, x.report.After, smallWindow)
		require.NoError(t, wellFormed(x.sent, head.Provider), sketch(x.sent))
		require.NoError(t, keepsOpening(x))
		if x.report.Decision == winnow.Compacted {
			compactions++
		}
		if each != nil {
			each(x)
		}
	})
	require.Positive(t, compactions)
	return h, last
}
