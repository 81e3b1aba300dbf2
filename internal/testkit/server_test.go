package testkit_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

type object = map[string]any

var script = testkit.Script{Window: 8000, Steps: 1000, System: "You survey code.", Task: "Survey the repository."}

// serverCompaction is a way in which a harness has the provider compact its history.
type serverCompaction struct {
	path, list string
	// head has the fields of every request but its list. ask has the further fields that let
	// the server compact, and is nil if the harness asks with an item at the end of the list.
	head, ask object
	// prunes says that the harness drops what a block has replaced.
	prunes bool
}

// serverThreshold is where the server compacts, in tokens.
const serverThreshold = 3000

func serverCompactions() map[string]serverCompaction {
	claude := object{
		"model": "claude-opus-5-5", "max_tokens": 1000, "system": script.System, "thinking": object{"type": "adaptive"},
		"tools": []object{{"name": testkit.Tool, "input_schema": object{"type": "object"}}},
	}
	gpt := object{"model": "gpt-5.5", "instructions": script.System, "tools": []object{{"type": "function", "name": testkit.Tool}}}
	edit := object{"context_management": object{"edits": []object{
		{"type": "compact_20260112", "trigger": object{"type": "input_tokens", "value": serverThreshold}},
	}}}
	inline := object{"context_management": []object{{"type": "compaction", "compact_threshold": serverThreshold}}}
	onBedrock := with(claude, object{"anthropic_version": "bedrock-2023-05-31"})
	delete(onBedrock, "model")
	return map[string]serverCompaction{
		"Anthropic at a threshold":         {path: "/v1/messages", list: "messages", head: claude, ask: edit},
		"Anthropic at a threshold, pruned": {path: "/v1/messages", list: "messages", head: claude, ask: edit, prunes: true},
		"Anthropic on demand":              {path: "/v1/messages", list: "messages", head: claude, ask: object{"compaction": object{"type": "summarize"}}, prunes: true},
		"Anthropic on Bedrock":             {path: "/model/anthropic.claude-opus-5-5/invoke", list: "messages", head: onBedrock, ask: edit},
		"OpenAI at a threshold":            {path: "/v1/responses", list: "input", head: gpt, ask: inline},
		"OpenAI at a threshold, pruned":    {path: "/v1/responses", list: "input", head: gpt, ask: inline, prunes: true},
		"OpenAI with a trigger":            {path: "/v1/responses", list: "input", head: gpt},
	}
}

func with(a, b object) object {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

// play runs the script. The server may compact only in every other run of steps, so that Winnow
// has to in the runs between.
func (c serverCompaction) play(t *testing.T, client *http.Client, url string, steps int) {
	const run = 30
	history := []any{object{"role": "user", "content": script.Task}}
	onDemand := c.ask == nil || c.ask["compaction"] != nil
	for step := 0; step <= steps; step++ {
		body := with(c.head, object{c.list: history})
		summarizing := onDemand && step%run == run-1
		if summarizing && c.ask == nil {
			body[c.list] = append(slices.Clip(history), object{"type": "compaction_trigger"})
		} else if summarizing || !onDemand && step/run%2 == 1 {
			body = with(body, c.ask)
		}
		reply := post(t, client, url+c.path, body)
		if c.prunes && strings.Contains(reply, `"type":"compaction"`) {
			history = nil
		}
		history = append(history, stepOf(reply)...)
	}
}

func post(t *testing.T, client *http.Client, url string, body object) string {
	encoded, err := json.Marshal(body)
	require.NoError(t, err)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(encoded))
	require.NoError(t, err)
	resp, err := client.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, string(reply))
	return string(reply)
}

// stepOf returns a reply as entries of a history, followed by the results of its calls.
func stepOf(reply string) (entries []any) {
	if output, ok := gjson.Get(reply, "output").Value().([]any); ok {
		for _, call := range gjson.Get(reply, `output.#(type=="function_call")#`).Array() {
			file := testkit.ReadFile(gjson.Get(call.Get("arguments").Str, "path").Str)
			output = append(output, object{"type": "function_call_output", "call_id": call.Get("call_id").Str, "output": file})
		}
		return output
	}
	entries = []any{object{"role": "assistant", "content": gjson.Get(reply, "content").Value()}}
	var results []any
	for _, call := range gjson.Get(reply, `content.#(type=="tool_use")#`).Array() {
		results = append(results, object{"type": "tool_result", "tool_use_id": call.Get("id").Str, "content": testkit.ReadFile(call.Get("input.path").Str)})
	}
	if results != nil {
		entries = append(entries, object{"role": "user", "content": results})
	}
	return entries
}

func TestWinnowAndTheServerCanBothCompact(t *testing.T) {
	testkit.Sequential(t)
	const steps = 110
	for name, c := range serverCompactions() {
		t.Run(name, func(t *testing.T) {
			provider, afterBlock := testkit.NewProvider(script), 0
			var compacted atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				if dead, live, ok := strings.Cut(string(body), "Summary number"); ok && compacted.Load() {
					afterBlock++
					assert.NotContains(t, live, "Summary number", "an old block is kept")
					assert.NotContains(t, dead, "context-digest", "the digest is where it is not read")
				}
				req.Body = io.NopCloser(bytes.NewReader(body))
				provider.ServeHTTP(w, req)
			}))
			tr, err := transport.New(transport.Options{Window: script.Window, Base: server.Client().Transport, OnEvent: func(e transport.Event) {
				if e.Kind != transport.Observed {
					assert.Equal(t, transport.Fitted, e.Kind, e.Err)
					assert.Empty(t, e.Report.Warnings)
					compacted.Store(e.Report.Decision == winnow.Compacted)
				}
			}})
			require.NoError(t, err)
			defer tr.Close()
			defer server.Close()

			c.play(t, tr.Client(), server.URL, steps)
			log := provider.Log()
			assert.Empty(t, log.Rejections)
			assert.Greater(t, log.Compactions, 1)
			assert.Positive(t, afterBlock, "Winnow should compact a history that has a block")
			assert.Less(t, log.Rewrites, steps/5)
		})
	}
}
