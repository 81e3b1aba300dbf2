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

func readClaudeCode(log []logRecord) (*Session, error) {
	s := &Session{Format: winnow.Anthropic, Origin: Origin{Kind: "Claude Code log", Lacks: []string{systemPrompt, toolSchemas}}}
	s.SubAgent = !slices.ContainsFunc(log, func(r logRecord) bool { return isClaudeMessage(r.Value) && !isSidechain(r.Value) })
	b := claudeBuilder{origin: &s.Origin, models: votes{}}
	for _, line := range mainThread(log, s.SubAgent, &s.Origin) {
		b.add(line)
	}
	list, err := b.turns.list("content", &s.Origin)
	if err != nil {
		return nil, err
	}
	s.Model = b.models.winner()
	s.Body = rawjson.New().SetOptional("model", s.Model).Set("messages", list).String()
	return s, nil
}

// claudeBuilder joins the lines of one thread into messages.
type claudeBuilder struct {
	turns  turns
	origin *Origin
	models votes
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
		b.origin.LeftOut[Compaction]++
	case line.Get("isApiErrorMessage").IsTrue() || message.Get("model").Is("<synthetic>"):
		b.origin.LeftOut[LocalReply]++
	case line.Get("type").Is("assistant"):
		b.addReply(line)
	case line.Get("type").Is("user"):
		b.addInput(message.Get("content"))
	case attachment.Get("type").Is("queued_command"):
		b.addInput(attachment.Get("prompt")) // The user typed this while the agent was at work.
	case attachment.Present():
		b.origin.LeftOut[Attachment]++
	default:
		b.origin.LeftOut[Bookkeeping]++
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
			b.models.add(line.Get("message").Get("model").Text())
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
		content, _ = rawjson.Parse(rawjson.New().SetText("type", "text").Set("text", content.Raw()).String()) // It was just written.
	}
	return slices.DeleteFunc(slices.Collect(content.Elements()), func(block rawjson.Value) bool {
		return !block.IsObject() || block.Get("type").Is("text") && strings.TrimSpace(block.Get("text").Text()) == ""
	})
}
