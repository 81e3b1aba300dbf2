package transcript

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// A Codex log, which Codex calls a rollout, holds the items of the Responses API in
// order. Each line wraps an item or an event as its payload. Early releases wrote a
// header and then bare items, and the first wrote one object with a list of them.

func isCodex(v rawjson.Value) bool {
	return v.Get("payload").IsObject() && (v.Get("type").Is("session_meta") || v.Get("type").Is("response_item")) ||
		v.Get("record_type").Is("state") || v.Get("session").IsObject() && v.Get("items").IsArray() || isBareHeader(v)
}

func isBareHeader(v rawjson.Value) bool {
	for key := range v.Members() {
		if key == "instructions" {
			return v.Get("id").IsString() && v.Get("timestamp").IsString() && !v.Get("input").Present()
		}
	}
	return false
}

func readCodex(log []record) *session {
	s := newSession("Codex log", winnow.OpenAIResponses)
	b := codexBuilder{session: s, times: map[rawjson.Value]time.Time{}}
	for _, r := range log {
		b.now = timeOf(r.Get("timestamp"))
		b.add(r.Value)
	}
	if n := b.replyStart(); n < len(b.items) {
		b.items = b.items[:n]
		s.origin.leftOut[closingReply]++
	}
	instructions := b.meta.Get("base_instructions").Get("text").Text()
	if instructions == "" {
		s.origin.lacks = []string{systemPrompt}
	}
	s.origin.lacks = append(s.origin.lacks, toolSchemas)
	if b.lacksBase {
		s.origin.lacks = append(s.origin.lacks, "the history that a fork inherits from another log")
	}
	s.subAgent = b.meta.Get("source").Get("subagent").Present()
	items, times := make([]string, len(b.items)), make([]time.Time, len(b.items))
	for i, item := range b.items {
		items[i], times[i] = asSent(item), b.times[item]
	}
	body := rawjson.New().SetOptional("model", s.model()).SetOptional("instructions", instructions).Set("input", rawjson.List(items...)).String()
	s.add(request{body: body, times: times})
	return s
}

// codexBuilder collects the items of a session.
type codexBuilder struct {
	*session
	items []rawjson.Value
	// times has the date of each item, and now that of the line being read.
	times map[rawjson.Value]time.Time
	now   time.Time
	// userTurns holds the index in items of each message that the user wrote.
	userTurns []int
	replied   bool
	// meta describes the session. A fork copies its parent's after its own.
	meta rawjson.Value
	// lacksBase says that the latest such header names a history which does not follow it.
	lacksBase bool
}

func (b *codexBuilder) add(line rawjson.Value) {
	kind, payload := line.Get("type"), line.Get("payload")
	switch {
	case kind.Is("response_item"):
		b.addItem(payload)
	case kind.Is("inter_agent_communication"):
		b.addItem(agentMessage(payload))
	case kind.Is("compacted"):
		b.addCompaction(payload)
	case payload.Get("type").Is("thread_rolled_back"):
		b.rollBack(payload.Get("num_turns").Count())
	case kind.IsString() && !payload.Present():
		b.addItem(line)
	case line.Get("items").IsArray():
		b.models[line.Get("session").Get("model").Text()]++
		for item := range line.Get("items").Elements() {
			b.addItem(item)
		}
	default:
		if kind.Is("session_meta") {
			b.meta, b.lacksBase = cmp.Or(b.meta, payload), payload.Get("history_base").Present()
		} else if kind.Is("turn_context") {
			b.models[payload.Get("model").Text()]++
		}
		b.origin.leftOut[bookkeeping]++
	}
}

func (b *codexBuilder) addItem(item rawjson.Value) {
	kind := item.Get("type").Text()
	if !item.IsObject() || kind == "ghost_snapshot" || kind == "other" || b.replied && strings.Contains(kind, "compaction") {
		b.origin.leftOut[bookkeeping]++
		return
	}
	if isUserTurn(item) {
		b.userTurns = append(b.userTurns, len(b.items))
	}
	b.times[item] = b.now
	b.items, b.replied = append(b.items, item), b.replied || isFromModel(item)
}

// agentMessage returns the item in which Codex sends a message from another agent.
func agentMessage(mail rawjson.Value) rawjson.Value {
	block := rawjson.New().SetText("type", "input_text").SetText("text", mail.Get("content").Text())
	if sealed := mail.Get("encrypted_content").Text(); sealed != "" {
		block = rawjson.New().SetText("type", "encrypted_content").SetText("encrypted_content", sealed)
	}
	return parsed(rawjson.New().SetText("type", "agent_message").SetText("author", mail.Get("author").Text()).
		SetText("recipient", mail.Get("recipient").Text()).Set("content", rawjson.List(block.String())))
}

func (b *codexBuilder) addCompaction(compaction rawjson.Value) {
	summary := compaction.Get("message").Text()
	if b.replied {
		// If the model wrote the summary, that reply is in the log just before it.
		if n := len(b.items); n > 0 && textOf(b.items[n-1]) != "" && strings.HasSuffix(summary, textOf(b.items[n-1])) {
			b.items = b.items[:b.replyStart()]
		}
		b.origin.leftOut[agentCompaction]++
		return
	}
	// The log opens with a compaction, which is then the only record of what went before.
	if history := compaction.Get("replacement_history"); history.IsArray() {
		b.items, b.userTurns = nil, nil
		for item := range history.Elements() {
			b.addItem(item)
		}
	} else if summary != "" {
		b.addItem(parsed(rawjson.New().SetText("role", userRole).SetText("content", summary)))
	}
}

// rollBack removes the last n of the user's turns, with all that followed them.
func (b *codexBuilder) rollBack(n int) {
	if kept := max(len(b.userTurns)-n, 0); kept < len(b.userTurns) {
		b.origin.leftOut[abandonedMessage] += len(b.items) - b.userTurns[kept]
		b.items, b.userTurns = b.items[:b.userTurns[kept]], b.userTurns[:kept]
	}
}

// replyStart returns the index at which the model's closing items begin, or the
// number of items if the last is not the model's.
func (b *codexBuilder) replyStart() int {
	n := len(b.items)
	for n > 0 && isFromModel(b.items[n-1]) {
		n--
	}
	return n
}

func isFromModel(item rawjson.Value) bool {
	kind := item.Get("type").Text()
	return item.Get("role").Is("assistant") || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

// isUserTurn tells the user's own messages from the context that Codex sends in
// the user's role. A rollback counts only the former.
func isUserTurn(item rawjson.Value) bool {
	if !item.Get("role").Is(userRole) {
		return false
	}
	text := strings.TrimSpace(textOf(item))
	return !slices.ContainsFunc([]string{
		"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<skill>",
		"<user_shell_command>", "<turn_aborted>", "<subagent_notification>",
	}, func(marker string) bool { return strings.HasPrefix(text, marker) })
}

// textOf returns the first text of a message.
func textOf(item rawjson.Value) string {
	for block := range item.Get("content").Elements() {
		return block.Get("text").Text()
	}
	return item.Get("content").Text()
}

// asSent returns an item without the null members that Codex logs and does not send.
func asSent(item rawjson.Value) string {
	edit := item.Edit()
	for key, value := range item.Members() {
		if !value.Present() {
			edit.Delete(key)
		}
	}
	return edit.String()
}
