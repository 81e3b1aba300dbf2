package transport_test

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

var script = testkit.Script{Window: 8000, Steps: 80, System: "You survey code.", Task: "Survey the repository."}

// playAnthropic runs the script as a harness that thinks, and moves its cache mark
// at every call.
func playAnthropic(r *rig, beforeStep func(int), edits ...object) {
	type message struct {
		Role    string `json:"role"`
		Content []any  `json:"content"`
	}
	var history []message
	newest := []any{object{"type": "text", "text": script.Task}}
	for step := 0; len(newest) > 0; step++ {
		beforeStep(step)
		marked := slices.Clone(newest)
		last, _ := marked[len(marked)-1].(object)
		last = maps.Clone(last)
		last["cache_control"], marked[len(marked)-1] = object{"type": "ephemeral"}, last
		status, reply := r.do(r.request(r.t.Context(), "/v1/messages", encode(object{
			"model": "claude-opus-5-5", "max_tokens": 1000, "system": script.System, "thinking": object{"type": "adaptive"},
			"context_management": object{"edits": edits},
			"tools":              []object{{"name": testkit.Tool, "input_schema": object{"type": "object"}}},
			"messages":           append(slices.Clip(history), message{"user", marked}),
		})))
		require.Equal(r.t, http.StatusOK, status, "step %d: %s", step, reply)

		content, _ := gjson.Get(reply, "content").Value().([]any)
		history, newest = append(history, message{"user", newest}, message{"assistant", content}), nil
		for _, call := range gjson.Get(reply, `content.#(type=="tool_use")#`).Array() {
			newest = append(newest, object{"type": "tool_result", "tool_use_id": call.Get("id").Str, "content": testkit.ReadFile(call.Get("input.path").Str)})
		}
	}
}

func TestAStrictProviderAcceptsALoopThatMovesItsCacheMarks(t *testing.T) {
	provider := testkit.NewProvider(script)
	r := newRig(t, transport.Options{Window: script.Window}, provider.ServeHTTP)
	playAnthropic(r, func(int) {})
	log := provider.Log()
	assert.Empty(t, log.Rejections)
	assert.Len(t, r.eventsOf(transport.Observed), script.Steps+1)
	assert.Positive(t, log.Rewrites)
	assert.Less(t, log.Rewrites, script.Steps/4)
}

func TestALoopSurvivesAWrongWindowAndTheLossOfItsState(t *testing.T) {
	provider := testkit.NewProvider(script)
	opts := transport.Options{Window: 1_000_000}
	r := newRig(t, opts, provider.ServeHTTP)
	playAnthropic(r, func(step int) {
		if step == script.Steps*3/4 {
			r.restart(opts)
		}
	})
	log := provider.Log()
	assert.Equal(t, script.Steps+1, log.Replies)
	assert.Len(t, r.eventsOf(transport.Recovered), len(log.Rejections))
	assert.GreaterOrEqual(t, len(log.Rejections), 2)
	assert.LessOrEqual(t, len(log.Rejections), 3, "each transport learns the window once, and one may find its thinking stale")
}

func TestWhatTheServerClearsDoesNotMakeItsUsageImplausible(t *testing.T) {
	provider := testkit.NewProvider(testkit.Script{Window: 100_000, Steps: 80, System: script.System, Task: script.Task})
	r := newRig(t, transport.Options{Window: 100_000}, provider.ServeHTTP)
	playAnthropic(r, func(int) {}, object{"type": "clear_tool_uses_20250919"})
	observed := r.eventsOf(transport.Observed)
	for _, e := range observed {
		require.NoError(t, e.Err)
	}
	last := observed[len(observed)-1].Usage
	assert.Greater(t, last.Cleared, last.Input)
}

func TestAnInputLimitIsLearntAsOneFromACompressedRequest(t *testing.T) {
	const limit = 6000
	provider := testkit.NewProvider(testkit.Script{Window: 100_000, Input: limit})
	r, c := newRig(t, transport.Options{Window: 100_000}, provider.ServeHTTP), newChat().steps("alpha", 30)
	c.extra = `"max_tokens":4000,`
	status, reply := r.do(r.request(t.Context(), chatPath, packed(t, "gzip", c.body()), "Content-Encoding", "gzip"))
	require.Equal(t, http.StatusOK, status, reply)
	recovered := r.eventsOf(transport.Recovered)
	require.Len(t, recovered, 1)
	assert.Equal(t, limit, recovered[0].Report.Window)
}

func TestThinkingBoundToALostCompactionIsStripped(t *testing.T) {
	provider := testkit.NewProvider(testkit.Script{Window: 100_000, Steps: 30, System: script.System, Task: script.Task})
	eager := winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Tokens: 3000}}}
	r := newRig(t, transport.Options{Window: 100_000, Conversation: eager}, provider.ServeHTTP)
	playAnthropic(r, func(step int) {
		if step == 25 {
			r.restart(transport.Options{Window: 100_000})
		}
	})
	recovered := r.eventsOf(transport.Recovered)
	require.Len(t, recovered, 1)
	assert.Equal(t, winnow.StaleReasoning, recovered[0].Rejection.Cause)
}
