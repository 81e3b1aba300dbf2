package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/middlewares/reduction"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// roomy is a window in which nothing has to be compacted.
const roomy = 100_000_000

// step is a call that reads a file, and its result.
type step struct{ say, id, arguments, output string }

// newStep returns the nth step of a made-up agent, whose result has that many lines.
func newStep(n, lines int) step {
	words := strings.Fields("account batch cursor deadline entry filter gateway header index journal limit member offset parcel queue record")
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	word := func() string { return words[rng.IntN(len(words))] }
	var output strings.Builder
	for range lines {
		fmt.Fprintf(&output, "\t%s := %s.%s(%s, %d)\n", word(), word(), word(), word(), rng.IntN(1000))
	}
	return step{"Now for the " + word() + ".", fmt.Sprint("call_", n), fmt.Sprintf(`{"path":"%s/part%d.go"}`, word(), n), output.String()}
}

// shortSteps returns steps to end a history with in turn, so that each call has
// two new messages. Winnow remembers the count of no text so short.
func shortSteps() []step {
	steps := make([]step, 64)
	for i := range steps {
		steps[i] = newStep(1_000_000+i, 2)
	}
	return steps
}

func (s step) winnow() []winnow.Message {
	return []winnow.Message{winnow.Assistant(s.say, winnow.Call(s.id, "read_file", s.arguments)), winnow.ToolResult(s.id, s.output)}
}

func (s step) eino() []*schema.Message {
	call := schema.ToolCall{ID: s.id, Function: schema.FunctionCall{Name: "read_file", Arguments: s.arguments}}
	return []*schema.Message{schema.AssistantMessage(s.say, []schema.ToolCall{call}), schema.ToolMessage(s.output, s.id)}
}

const system, task = "You are a coding agent.", "Survey the repository."

// resultLines makes a result about 1 KB, and a history of 1,000 messages 0.55 MB.
const resultLines = 28

// historyOf returns an opening of two messages and then steps, n messages in all,
// and the short steps in the same form.
func historyOf[M any](n int, opening []M, convert func(step) []M) (history []M, endings [][]M) {
	history = opening
	for len(history) < n {
		history = append(history, convert(newStep(len(history), resultLines))...)
	}
	for _, s := range shortSteps() {
		endings = append(endings, convert(s))
	}
	return history, endings
}

func winnowHistory(n int) (history []winnow.Message, endings [][]winnow.Message) {
	return historyOf(n, []winnow.Message{winnow.System(system), winnow.User(task)}, step.winnow)
}

// eachTurn times turn, after one call to warm it. Each call has a new number.
func eachTurn(b *testing.B, turn func(n int)) {
	turn(0)
	b.ReportAllocs()
	runtime.GC()
	for n := 1; b.Loop(); n++ {
		turn(n)
	}
}

func fitTurns(b *testing.B, messages int) {
	history, endings := winnowHistory(messages)
	conversation, err := winnow.New(roomy, strategies.Staged{}, nil)
	require.NoError(b, err)
	eachTurn(b, func(n int) {
		copy(history[messages-2:], endings[n%len(endings)])
		res, err := conversation.Fit(b.Context(), winnow.Prompt{Messages: history})
		if err != nil || res.Report.Decision != winnow.Wait {
			b.Fatal(res.Report, err)
		}
	})
}

// BenchmarkTurn is the call before a model call, with nothing to do, on 1,000
// messages of which the last two are new and short. Eino has its default counter,
// which divides bytes by four, and no tools, which it would marshal at each call.
// Winnow counts the new messages exactly.
func BenchmarkTurn(b *testing.B) {
	const messages = 1000
	b.Run("impl=eino", func(b *testing.B) {
		history, endings := historyOf(messages, []*schema.Message{schema.SystemMessage(system), schema.UserMessage(task)}, step.eino)
		middleware, err := reduction.New(b.Context(), &reduction.Config{SkipTruncation: true, MaxTokensForClear: roomy})
		require.NoError(b, err)
		state := &adk.ChatModelAgentState{Messages: history}
		eachTurn(b, func(n int) {
			copy(history[messages-2:], endings[n%len(endings)])
			if _, _, err := middleware.BeforeModelRewriteState(b.Context(), state, nil); err != nil {
				b.Fatal(err)
			}
		})
	})
	b.Run("impl=winnow", func(b *testing.B) { fitTurns(b, messages) })
}

// BenchmarkManyMessages takes a history and one ten times as long through a turn
// with nothing to do, and through a cold compaction to 64,000 tokens, as messages
// and as a raw body. The shorter is the baseline: compare them with
// benchstat -col /messages.
func BenchmarkManyMessages(b *testing.B) {
	for _, work := range []struct {
		name string
		run  func(b *testing.B, messages int)
	}{
		{"turn", fitTurns},
		{"compaction", func(b *testing.B, messages int) {
			history, _ := winnowHistory(messages)
			eachTurn(b, func(int) {
				conversation, err := winnow.New(coldWindow, strategies.Staged{}, nil)
				require.NoError(b, err)
				res, err := conversation.Fit(b.Context(), winnow.Prompt{Messages: history})
				require.NoError(b, err)
				require.Equal(b, winnow.Compacted, res.Report.Decision)
			})
		}},
		{"raw-turn", func(b *testing.B, messages int) { rawTurns(b.Context(), b, growing(b, madeUpBody(b, messages-2))) }},
		{"raw-compaction", func(b *testing.B, messages int) { compactCold(b, madeUpBody(b, messages)) }},
	} {
		for _, messages := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("work=%s/messages=%d", work.name, messages), func(b *testing.B) { work.run(b, messages) })
		}
	}
}

// madeUpBody returns a history of n messages as a request to Anthropic.
func madeUpBody(tb testing.TB, n int) []byte {
	history, _ := winnowHistory(n)
	empty, err := json.Marshal(map[string]any{"model": "claude-opus-4-7", "system": system, "messages": []any{}})
	require.NoError(tb, err)
	return appendMessages(tb, empty, history[1:])
}
