package replay

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

func decode(t testing.TB, raw []byte) *wire.Body {
	body, err := wire.Decode(raw, nil)
	require.NoError(t, err)
	return body
}

func fixture(t testing.TB, format string) *wire.Body {
	raw, err := os.ReadFile("../../testdata/" + format + ".json")
	require.NoError(t, err)
	return decode(t, raw)
}

// chat returns a body of messages made by hand.
func chat(t *testing.T, messages ...winnow.Message) *wire.Body {
	raw, err := decode(t, []byte(`{"messages":[]}`)).Encode(messages)
	require.NoError(t, err)
	return decode(t, raw)
}

func settings(window int) Settings {
	return Settings{Window: window, Options: winnow.Options{Cache: winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}}}
}

func emit(t *testing.T, body *wire.Body, strategy winnow.Compactor, window int) (requests []string) {
	require.NoError(t, Emit(t.Context(), body, strategy, settings(window), func(r Request) error {
		requests = append(requests, string(r.JSON))
		return nil
	}))
	return requests
}

func compare(t *testing.T, body *wire.Body, strategy winnow.Compactor, window int) (*Comparison, Run) {
	c, err := Compare(t.Context(), body, []Strategy{{"one", strategy}}, settings(window), Watch{Changes: true})
	require.NoError(t, err)
	return c, c.Runs[0]
}

func TestPointsComeBeforeEachRunOfReplies(t *testing.T) {
	u, a := winnow.User("u"), winnow.Assistant("a")
	assert.Equal(t, []int{0}, Points(nil))
	assert.Equal(t, []int{2, 5, 6}, Points([]winnow.Message{a, u, a, a, u, a}))
}

func TestRequestDependsOnlyOnTheHistoryBeforeIt(t *testing.T) {
	// The decoder takes these user messages for a command's output, until it sees the tool call.
	shell := []winnow.Message{winnow.User("Tidy up.")}
	for range 12 {
		shell = append(shell, winnow.Assistant("```bash\nmake\n```"), winnow.User(strings.Repeat("compiling a file\n", 150)))
	}
	shell = append(shell, winnow.Assistant("", winnow.Call("a", "finish", "{}")), winnow.ToolResult("a", "ok"))

	for _, body := range []*wire.Body{chat(t, shell...), fixture(t, "anthropic"), fixture(t, "openai-responses")} {
		all, points := emit(t, body, strategies.Staged{}, 5000), Points(body.Prompt.Messages)
		require.Len(t, all, len(points))
		assert.NotContains(t, strings.Join(all, ""), "\n")
		calls := len(points) - 2
		raw, err := body.Encode(body.Prompt.Messages[:points[calls-1]])
		require.NoError(t, err)
		assert.Equal(t, all[:calls], emit(t, decode(t, raw), strategies.Staged{}, 5000))
	}
}

// Compare measures only what is new at each call. This measures every request afresh.
func TestFiguresAreThoseOfTheEmittedRequests(t *testing.T) {
	for _, format := range []string{"anthropic", "gemini", "openai-chat", "openai-responses"} {
		for _, strategy := range []winnow.Compactor{strategies.Tiered{}, strategies.Staged{}} {
			body := fixture(t, format)
			_, run := compare(t, body, strategy, 5000)
			require.NotZero(t, run.Rewrites)
			needs := needsOf(body.Prompt)
			for i, raw := range emit(t, body, strategy, 5000) {
				call, sent := run.Requests[i], decode(t, []byte(raw)).Prompt
				assert.Equal(t, Count(sent, settings(5000)).Kinds, call.Kinds, "%s call %d", format, i+1)
				assert.Equal(t, call.Tokens, call.Kinds.Total())
				assert.Equal(t, call.Decision == winnow.Compacted, call.Rewrite)

				view := needs.newView(sent)
				for at, m := range sent.Messages {
					needs.see(view, at, m)
				}
				var gone []string
				for _, n := range needs.byCall[i] {
					if !view.shows(n) {
						gone = append(gone, excerpt(n.text))
					}
				}
				assert.Equal(t, gone, call.Gone)
			}
		}
	}
}

func TestCostReadsWhatIsSharedAndWritesTheRest(t *testing.T) {
	_, run := compare(t, fixture(t, "gemini"), strategies.NoCompact{}, 3000)
	var want float64
	last, over := 0, 0
	for _, c := range run.Requests {
		want += 0.1*float64(last) + 1.25*float64(c.Tokens-last)
		if last = c.Tokens; last > 2000 {
			over++
		}
	}
	assert.InDelta(t, want, run.Cost, float64(run.Calls)/2)
	assert.Equal(t, over, run.Over)
	assert.Equal(t, last, run.Peak)
	assert.Zero(t, run.Rewrites+run.Names.Gone+run.Lines.Gone)
}

// forgetful keeps the opening and the newest step.
type forgetful struct{}

func (forgetful) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	return strategies.SlidingWindow{Keep: 1, From: 0.01}.Compact(ctx, req)
}

func TestGoneIsWhatAnActionTookFromRemovedHistory(t *testing.T) {
	edit, err := json.Marshal(map[string]string{
		"old": "\treturn total + \"due\" + lateFee\nstill in the newest step",
		"new": "brandNewName and a line never seen",
		"in":  "kept_name",
	})
	require.NoError(t, err)
	body := chat(t, winnow.User("Work on kept_name."),
		winnow.Assistant("", winnow.Call("a", "look", "{}")),
		winnow.ToolResult("a", `{"out":"11: x\n12:\treturn total + \"due\" + lateFee\n"}`+strings.Repeat(" filler", 900)),
		winnow.Assistant("", winnow.Call("b", "look", "{}")), winnow.ToolResult("b", "still in the newest step"),
		winnow.Assistant("", winnow.Call("c", "change", string(edit))), winnow.ToolResult("c", "ok"))
	_, run := compare(t, body, forgetful{}, 2000)
	assert.Equal(t, Loss{Needed: 2, Gone: 1}, run.Names)
	assert.Equal(t, Loss{Needed: 2, Gone: 1}, run.Lines)
	assert.ElementsMatch(t, []string{"lateFee", `return total + "due" + lateFee`}, run.Requests[2].Gone)
}

func TestFencedCommandIsAnAction(t *testing.T) {
	body := chat(t, winnow.User("See read_me."), winnow.Assistant("Not see_this.\n```bash\ncat read_me\n```"), winnow.User("<output>text</output>"))
	needs := needsOf(body.Prompt).byCall[0]
	require.Len(t, needs, 1)
	assert.Equal(t, "read_me", needs[0].text)
}

func TestNamesAreCoinedWords(t *testing.T) {
	var names []string
	for m := range marksOf(maphash.MakeSeed(), `Plain words. 250ms v1.2 a_b max_age\nparseURL src/main.go 3fa9c01d größeWert`) {
		if m.name != "" {
			names = append(names, m.name)
		}
	}
	assert.Equal(t, []string{"max_age", "parseURL", "main.go", "3fa9c01d", "größeWert"}, names)
}

func TestChangeTellsKeptCutAndFolded(t *testing.T) {
	fates := func(strategy winnow.Compactor) (kept, cut, folded int) {
		c, run := compare(t, fixture(t, "openai-chat"), strategy, 5000)
		for _, call := range run.Requests {
			if call.Change == nil {
				continue
			}
			assert.Equal(t, call.Kinds[Digest] > 0, call.Change.Digest != "")
			for _, pair := range call.Change.Parts {
				switch was, now := pair[0], pair[1]; {
				case now < 0:
					folded++
				case now == was:
					kept++
				default:
					cut++
					assert.Less(t, c.Pieces[now].Tokens, c.Pieces[was].Tokens)
					assert.NotEmpty(t, c.Pieces[was].Tool)
				}
			}
			break
		}
		return kept, cut, folded
	}
	kept, cut, folded := fates(strategies.SlidingWindow{})
	assert.True(t, kept > 0 && cut == 0 && folded > 0, "sliding: %d kept, %d cut, %d folded", kept, cut, folded)
	_, cut, _ = fates(strategies.Tiered{})
	assert.NotZero(t, cut)
}

func TestCountSortsByKindAndTool(t *testing.T) {
	shot := winnow.ToolResult("b", "shot")
	shot.Parts[0].Media = []winnow.Media{{MIME: "image/png", Width: 800, Height: 600}}
	c := Count(winnow.Prompt{System: "Be brief.", Tools: []winnow.Tool{{Name: "ls"}}, Messages: []winnow.Message{
		winnow.User("Look."), winnow.Assistant("Looking.", winnow.Call("a", "ls", "{}"), winnow.Call("b", "screen", "{}")), winnow.ToolResult("a", "x"), shot,
	}}, settings(100_000))
	for kind, tokens := range c.Kinds {
		absent := Content(kind) == Digest || Content(kind) == Reasoning || Content(kind) == Other
		assert.Equal(t, absent, tokens == 0, Content(kind))
	}
	require.Len(t, c.Tools, 2)
	assert.Equal(t, "screen", c.Tools[0].Name)
	assert.Greater(t, c.Tools[0].Results, c.Kinds[Media])
}
