package strategies_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

type messages = []winnow.Message

func history(steps ...messages) messages {
	return append(messages{winnow.System("You are a programmer."), winnow.User("Fix the build.")}, slices.Concat(steps...)...)
}

func step(id, tool, arguments, output string) messages {
	return messages{winnow.Assistant("", winnow.Call(id, tool, arguments)), winnow.ToolResult(id, output)}
}

func read(id, path, output string) messages {
	return step(id, "read_file", fmt.Sprintf(`{"path":%q}`, path), output)
}

func run(id, output string) messages {
	return step(id, "bash", fmt.Sprintf(`{"command":"make %s"}`, id), output)
}

// runs returns n steps with the ids s0, s1 and so on, of about 500 tokens each.
func runs(n int) (steps messages) {
	for i := range n {
		id := fmt.Sprint("s", i)
		steps = append(steps, run(id, lines(id, 50))...)
	}
	return steps
}

func thinking(steps messages) messages {
	steps[0].Parts = slices.Insert(steps[0].Parts, 0, winnow.Part{Kind: winnow.KindReasoning, Text: "Let me think."})
	return steps
}

func nudge(text string) messages {
	m := winnow.User(text)
	m.Nudge = true
	return messages{m}
}

// lines returns n distinct lines of about ten tokens.
func lines(tag string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%s: building the package with number %d\n", tag, i)
	}
	return b.String()
}

func tokensIn(m messages) int { return winnow.NewMeter(winnow.Prompt{}, nil).Messages(m...) }

// filling returns a request whose messages fill just over that share of its window.
func filling(percent int, m messages) winnow.Request {
	return winnow.Request{Messages: m, Budget: winnow.Budget{Window: tokensIn(m)*100/percent - 1}}
}

func compact(t *testing.T, s winnow.Compactor, req winnow.Request) winnow.Result {
	t.Helper()
	res, err := s.Compact(t.Context(), req)
	require.NoError(t, err)
	return res
}

// outputs returns the results by id.
func outputs(m messages) map[string]string {
	byID := map[string]string{}
	for _, message := range m {
		for _, p := range message.Parts {
			if p.Kind == winnow.KindResult {
				byID[p.ID] = p.Text
			}
		}
	}
	return byID
}

func textOf(m messages) string {
	var b strings.Builder
	for _, message := range m {
		for _, p := range message.Parts {
			b.WriteString(p.Text + "\n")
		}
	}
	return b.String()
}

func digestOf(m messages) string { return winnow.OutlineOf(m).Digest }
