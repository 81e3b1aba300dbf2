package replay

import (
	"context"
	"encoding/json"
	"fmt"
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

var formats = []string{"anthropic", "gemini", "openai-chat", "openai-responses"}

func decode(t testing.TB, raw []byte) *wire.Body {
	body, err := wire.Decode(raw, nil)
	require.NoError(t, err)
	return body
}

func fixture(t testing.TB, format string) *wire.Body {
	raw, err := os.ReadFile("../../../../testdata/" + format + ".json")
	require.NoError(t, err)
	return decode(t, raw)
}

// chat returns a body of messages made by hand.
func chat(t *testing.T, messages ...winnow.Message) *wire.Body {
	raw, err := decode(t, []byte(`{"messages":[]}`)).Encode(messages)
	require.NoError(t, err)
	return decode(t, raw)
}

// steps returns a task followed by n tool calls, each with a result of about 250 tokens.
func steps(n int) []winnow.Message {
	messages := []winnow.Message{winnow.User("Survey the code.")}
	for i := range n {
		id := fmt.Sprint("call_", i)
		messages = append(messages,
			winnow.Assistant("", winnow.Call(id, "grep", fmt.Sprintf(`{"for":"name_%d"}`, i/2))),
			winnow.ToolResult(id, strings.Repeat(fmt.Sprintf("func name_%d() {}\n", i), 40)))
	}
	return messages
}

func settings(window int) Settings {
	return Settings{Window: window, Options: winnow.Options{Cache: winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}}}
}

func emit(t *testing.T, body *wire.Body, strategy winnow.Compactor, window int) (requests []string) {
	require.NoError(t, Emit(t.Context(), body, strategy, settings(window), func(_ int, request []byte, _ []error) error {
		requests = append(requests, string(request))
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
	assert.Equal(t, []int{0}, callPoints(nil))
	assert.Equal(t, []int{2, 5, 6}, callPoints([]winnow.Message{a, u, a, a, u, a}))
}

func TestRequestDependsOnlyOnTheHistoryBeforeIt(t *testing.T) {
	// The decoder takes these user messages for a command's output, until it sees the tool call.
	shell := []winnow.Message{winnow.User("Tidy up.")}
	for range 12 {
		shell = append(shell, winnow.Assistant("```bash\nmake\n```"), winnow.User(strings.Repeat("compiling a file\n", 150)))
	}
	shell = append(shell, winnow.Assistant("", winnow.Call("a", "finish", "{}")), winnow.ToolResult("a", "ok"))

	for _, body := range []*wire.Body{chat(t, shell...), fixture(t, "anthropic"), fixture(t, "openai-responses")} {
		all, points := emit(t, body, strategies.Staged{}, 5000), callPoints(body.Prompt.Messages)
		require.Len(t, all, len(points))
		assert.NotContains(t, strings.Join(all, ""), "\n")
		calls := len(points) - 2
		raw, err := body.Encode(body.Prompt.Messages[:points[calls-1]])
		require.NoError(t, err)
		assert.Equal(t, all[:calls], emit(t, decode(t, raw), strategies.Staged{}, 5000))
	}
}

// Compare measures only what is new at each call, and calls Fit only once a
// strategy can act. Emit gives Fit the whole history every time, and this test
// measures each of its requests afresh.
func TestFiguresAreThoseOfTheEmittedRequests(t *testing.T) {
	// One call of this recording has no result, which Fit repairs.
	broken := steps(30)
	broken[8] = winnow.User("Stop that and go on.")
	bodies := map[string]*wire.Body{"broken": chat(t, broken...)}
	for _, format := range formats {
		bodies[format] = fixture(t, format)
	}
	for name, body := range bodies {
		for _, strategy := range []winnow.Compactor{strategies.NoCompact{}, strategies.Tiered{}, strategies.Staged{}} {
			_, run := compare(t, body, strategy, 5000)
			require.Equal(t, strategy != strategies.NoCompact{}, run.Rewrites > 0, name)
			needs, settings := needsOf(body.Prompt), Settings{Window: 5000}
			requests := emit(t, body, strategy, 5000)
			require.Len(t, run.Requests, len(requests))
			for i, raw := range requests {
				call, sent := run.Requests[i], decode(t, []byte(raw)).Prompt
				fresh := Count(sent, settings.Room(settings.Prompt(body)), nil)
				assert.Equal(t, fresh.Kinds, call.Kinds, "%s call %d", name, i+1)
				assert.Equal(t, fresh.Tokens, call.Tokens)
				assert.Equal(t, fresh.Tokens > fresh.Window, call.Over)
				assert.Equal(t, call.Decision == winnow.Compacted, call.Rewrite)

				index := needs.newIndex(sent)
				for at, m := range sent.Messages {
					index.see(at, m)
				}
				var gone []string
				for _, n := range needs.byCall[i] {
					if !index.shows(n) {
						gone = append(gone, n.text)
					}
				}
				assert.Equal(t, gone, call.Gone)
			}
		}
	}
}

// watched counts the messages that it is given to compact.
type watched struct {
	strategies.SlidingWindow
	longest *int
}

func (w watched) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	*w.longest = max(*w.longest, len(req.Messages))
	return w.SlidingWindow.Compact(ctx, req)
}

// Fit keeps no compaction whose result does not fit. A replay that gave it the
// whole history would then compact all of it again at every call.
func TestWorkAtACallIsBoundedEvenIfNothingFits(t *testing.T) {
	messages := steps(100)
	messages[0] = winnow.User(strings.Repeat("A long opening. ", 300))
	var longest int
	_, run := compare(t, chat(t, messages...), watched{longest: &longest}, 500)
	assert.Equal(t, run.Calls, run.Over)
	assert.Equal(t, 1, run.Overflow.Call)
	assert.Contains(t, run.Overflow.What, "opening")
	assert.Positive(t, longest)
	assert.Less(t, longest, 10)
}

func TestALimitOnImagesIsFoundWithoutCompaction(t *testing.T) {
	messages := steps(9)
	for i := 2; i < len(messages); i += 2 {
		messages[i].Parts[0].Media = []winnow.Media{{MIME: "image/png", URL: "https://example.com/a.png"}}
	}
	s := settings(1_000_000)
	s.Options.MaxImages = 3
	c, err := Compare(t.Context(), &wire.Body{Prompt: winnow.Prompt{Messages: messages}}, []Strategy{{"none", strategies.NoCompact{}}}, s, Watch{})
	require.NoError(t, err)
	assert.False(t, c.Fits)
	assert.Equal(t, 6, c.Runs[0].Over)
	first := c.Runs[0].Overflow
	assert.Equal(t, Overflow{Call: 5, What: first.What, Size: 4, Limit: 3, Unit: "images"}, *first)
}

func TestThresholdsFollowTheStrategyAndTheTrigger(t *testing.T) {
	var plain winnow.Policy
	percent, count := winnow.Policy{Trigger: winnow.Trigger{Percent: 40}}, winnow.Policy{Trigger: winnow.Trigger{Tokens: 1500}}
	assert.Empty(t, thresholdsOf(strategies.NoCompact{}, percent, 2000))
	assert.Equal(t, []Threshold{{"threshold", 1500}}, thresholdsOf(strategies.Tiered{}, plain, 2000))
	assert.Equal(t, []Threshold{{"trigger", 800}}, thresholdsOf(strategies.Staged{}, percent, 2000))
	assert.Equal(t, []Threshold{{"trigger", 1500}}, thresholdsOf(strategies.SlidingWindow{}, count, 9000))
	ladder := thresholdsOf(strategies.Staged{}, plain, 2000)
	require.Len(t, ladder, len(winnow.Stages()))
	assert.Equal(t, Threshold{"budget-reduce", int(2000 * strategies.Staged{}.Threshold())}, ladder[0])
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

func TestASearchFindsOnlyWhatItsFirstPageShows(t *testing.T) {
	var long strings.Builder
	for i := range 3000 {
		fmt.Fprint(&long, i, " ")
	}
	body := chat(t, winnow.User("Begin."),
		winnow.Assistant("", winnow.Call("a", "look", "{}")), winnow.ToolResult("a", "The surcharge is lateFee.\n"+long.String()),
		winnow.Assistant("", winnow.Call("b", "look", "{}")), winnow.ToolResult("b", "nothing"),
		winnow.Assistant("", winnow.Call("c", "change", `{"name":"lateFee","line":"`+long.String()+`"}`)), winnow.ToolResult("c", "ok"))
	_, run := compare(t, body, forgetful{}, 30_000)
	assert.Equal(t, Recall{Searched: 2, Found: 1}, run.Recall)
	assert.Equal(t, []int{1, 81}, []int{newSearches(500, 100_000).stride, newSearches(5000, 1_600_000).stride})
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
