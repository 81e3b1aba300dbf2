package transcript

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// A Claude Code log has a line for each block of a reply, for each result, for each
// message from the user, and for much that no model sees.

func isClaudeCode(v rawjson.Value) bool {
	return isClaudeMessage(v) && v.Get("message").Get("content").Present() || v.Get("leafUuid").Present() || v.Get("type").Is("file-history-snapshot")
}

func isClaudeMessage(v rawjson.Value) bool {
	return v.Get("type").Is("user") || v.Get("type").Is("assistant")
}

// isSidechain reports whether a line is a sub-agent's. The second member is how the
// stream-json output says so.
func isSidechain(v rawjson.Value) bool {
	return v.Get("isSidechain").IsTrue() || v.Get("parent_tool_use_id").Present()
}

func readClaudeCode(log []record) *session {
	s := newSession("Claude Code log", winnow.Anthropic, systemPrompt, toolSchemas)
	s.subAgent = !slices.ContainsFunc(log, func(r record) bool { return isClaudeMessage(r.Value) && !isSidechain(r.Value) })
	for _, lines := range claudeConversations(parentsFirst(log)) {
		b := claudeBuilder{session: s}
		for _, line := range mainThread(lines, s.subAgent, &s.origin) {
			b.add(line)
			if isClaudeMessage(line) {
				b.turns.date(line)
			}
		}
		list, times := b.turns.list("content", &s.origin)
		s.add(request{body: rawjson.New().SetOptional("model", s.model()).Set("messages", list).String(), times: times})
	}
	return s
}

// claudeBuilder joins the lines of one thread into messages.
type claudeBuilder struct {
	*session
	turns turns
	// reply identifies the latest reply, which is turns[replyAt] and has the blocks
	// in replyHas. It is "" once the user has spoken again.
	reply    string
	replyAt  int
	replyHas map[string]bool
}

func (b *claudeBuilder) add(line rawjson.Value) {
	message, attachment := line.Get("message"), line.Get("attachment")
	switch {
	case line.Get("isCompactSummary").IsTrue() && len(b.turns) > 0:
		// A summary that opens a log is kept, as the only record of what went before.
		b.origin.leftOut[agentCompaction]++
	case line.Get("isApiErrorMessage").IsTrue() || message.Get("model").Is("<synthetic>"):
		b.origin.leftOut[localReply]++
	case line.Get("type").Is("assistant"):
		b.addReply(line)
	case line.Get("type").Is("user"):
		b.addInput(message.Get("content"))
	case attachment.Get("type").Is("queued_command"):
		b.addInput(attachment.Get("prompt")) // The user typed this while the agent was at work.
	case attachment.Present():
		b.origin.leftOut[agentAttachment]++
	default:
		b.origin.leftOut[bookkeeping]++
	}
}

// addReply adds a fragment of a reply. A tool starts as soon as its call is complete,
// so its result may come before the reply's later fragments.
func (b *claudeBuilder) addReply(line rawjson.Value) {
	id := replyID(line)
	for _, block := range claudeBlocks(line.Get("message").Get("content")) {
		if id == "" || id != b.reply {
			b.turns.last("assistant")
			b.reply, b.replyAt, b.replyHas = id, len(b.turns)-1, map[string]bool{}
			b.models[line.Get("message").Get("model").Text()]++
		}
		// A fragment may repeat the blocks of those before it.
		if reply := &b.turns[b.replyAt]; !b.replyHas[block.Raw()] {
			reply.blocks, b.replyHas[block.Raw()] = append(reply.blocks, block.Raw()), true
		}
	}
}

func (b *claudeBuilder) addInput(content rawjson.Value) {
	for _, block := range claudeBlocks(content) {
		if block.Get("type").Is("tool_result") {
			b.turns.addResult(block.Raw())
		} else {
			b.turns.add(userRole, block.Raw())
			b.reply = ""
		}
	}
}

// replyID returns what the fragments of one reply have in common, or "". Some
// gateways give every message the same id, so the request's id is part of it.
func replyID(line rawjson.Value) string {
	return line.Get("message").Get("id").Text() + line.Get("requestId").Text()
}

// claudeBlocks returns a message's content as blocks, without the blank text that
// the provider refuses.
func claudeBlocks(content rawjson.Value) []rawjson.Value {
	if content.IsString() {
		content = parsed(rawjson.New().SetText("type", "text").Set("text", content.Raw()))
	}
	return slices.DeleteFunc(slices.Collect(content.Elements()), func(block rawjson.Value) bool {
		return !block.IsObject() || block.Get("type").Is("text") && strings.TrimSpace(block.Get("text").Text()) == ""
	})
}
