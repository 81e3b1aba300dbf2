package transport

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/recall"
)

// noteCalls tells the conversation of the calls of the recall tool in a reply, for a client that forgets their arguments.
func (c *Call) noteCalls(ctx context.Context, reply []byte) {
	if calls := recallCalls(reply); len(calls) > 0 {
		// If this fails, the model is told that the arguments were lost.
		_ = c.lease.Conversation.NoteCalls(archive.Hurry(ctx), calls)
	}
}

// recallCalls returns the calls of the recall tool in a reply of OpenAI's or Anthropic's, streamed or not.
func recallCalls(reply []byte) (calls []recall.Call) {
	if !bytes.Contains(reply, []byte(recall.Name)) {
		return nil
	}
	events := []string{string(reply)}
	if !gjson.ValidBytes(reply) {
		events = strings.Split("\n"+events[0], "\ndata:")
	}
	// open has the index among calls of each call whose arguments may go on, by its index in the stream.
	open := map[int64]int{}
	add := func(index int64, id, name gjson.Result, arguments string) {
		if name.Str == recall.Name && (index < 0 || len(calls) == 0 || calls[len(calls)-1].ID != id.Str) {
			open[index], calls = len(calls), append(calls, recall.Call{ID: id.Str})
		} else if name.Str != "" && name.Str != recall.Name {
			delete(open, index)
		}
		if at, ok := open[index]; ok {
			calls[at].Arguments += arguments
		}
		delete(open, -1)
	}
	for _, event := range events {
		e := gjson.Parse(event)
		for _, t := range append(e.Get("choices.0.delta.tool_calls").Array(), e.Get("choices.0.message.tool_calls").Array()...) {
			add(t.Get("index").Int(), t.Get("id"), t.Get("function.name"), t.Get("function.arguments").Str)
		}
		for _, t := range append(e.Get("content").Array(), e.Get("output").Array()...) {
			add(-1, t.Get("[call_id,id].0"), t.Get("name"), cmp.Or(t.Get("input").Raw, t.Get("arguments").Str))
		}
		switch e.Get("type").Str {
		case "content_block_start", "content_block_delta":
			add(e.Get("index").Int(), e.Get("content_block.id"), e.Get("content_block.name"), e.Get("delta.partial_json").Str)
		case "response.output_item.done":
			add(-1, e.Get("item.call_id"), e.Get("item.name"), e.Get("item.arguments").Str)
		}
	}
	// A call is sent back to the provider as it is restored, so it must be valid.
	const longest = 4 << 10
	return slices.DeleteFunc(calls, func(c recall.Call) bool {
		return len(c.Arguments) > longest || !gjson.Valid(c.Arguments) || !gjson.Parse(c.Arguments).IsObject()
	})
}
