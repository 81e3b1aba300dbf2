package history

import (
	"slices"

	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/llm"
)

// These are the types of the opaque parts with which a server compacts a history itself.
const (
	blockType = "compaction"
	// TriggerType is the type of the item that asks OpenAI to compact. It must end the request.
	TriggerType = "compaction_trigger"
)

// Block locates a compaction block, which is a summary that the server made of everything before
// it. The live history starts at the newest block, and what that block stands for is dead.
//
// Anthropic's block is a part of a message from the model or the user. The server reads nothing
// that comes before it. OpenAI's block is an item of its own, which has the system role here. The
// server still reads the instructions and the user's messages with which such a request opens.
type Block struct{ Message, Part int }

// IsBlock reports whether p is a compaction block that holds a summary. A block without one
// records a compaction that failed, and the server passes over it.
func IsBlock(m *llm.Message, p *llm.Part) bool {
	if p.Kind != llm.KindOpaque || p.Name != blockType {
		return false
	}
	return m.Role == llm.RoleSystem || SummaryIn(p) != ""
}

// SummaryIn returns the text of a compaction block. It returns "" if the block is encrypted.
func SummaryIn(p *llm.Part) string {
	if v, _ := rawjson.Parse(p.Text); v.IsObject() {
		return v.Get("content").Text()
	}
	return p.Text // A harness that builds its own messages may give the summary as it is.
}

// IsTrigger reports whether m asks the server to compact.
func IsTrigger(m *llm.Message) bool {
	return len(m.Parts) == 1 && m.Parts[0].Kind == llm.KindOpaque && m.Parts[0].Name == TriggerType
}

// LastBlock returns the newest compaction block, and reports whether there is one.
func LastBlock(messages []llm.Message) (Block, bool) {
	for i := len(messages) - 1; i >= 0; i-- {
		m := &messages[i]
		for j := len(m.Parts) - 1; j >= 0; j-- {
			if IsBlock(m, &m.Parts[j]) {
				return Block{i, j}, true
			}
		}
	}
	return Block{}, false
}

// IsItem reports whether the block is of OpenAI's kind.
func (b Block) IsItem(messages []llm.Message) bool { return messages[b.Message].Role == llm.RoleSystem }

// DeadFrom returns the index of the first message that the block has replaced. The messages before
// that one are still read, and there may be none between it and the block.
func (b Block) DeadFrom(messages []llm.Message) int {
	item := b.IsItem(messages)
	for i := range b.Message {
		m := &messages[i]
		_, older := LastBlock(messages[i : i+1])
		if older || m.Role != llm.RoleSystem && (!item || m.Role != llm.RoleUser) {
			return i
		}
	}
	return b.Message
}

// Split returns copies of the messages before the block and after it, and the block as a message of
// its own. The parts that share a message with the block go to the side on which they stand.
func (b Block) Split(messages []llm.Message) (before []llm.Message, block llm.Message, after []llm.Message) {
	before, block, after = Clone(messages[:b.Message]), messages[b.Message], Clone(messages[b.Message+1:])
	if len(block.Parts) == 1 {
		return before, block, after
	}
	head, tail := block, block
	head.Parts, tail.Parts = slices.Clone(block.Parts[:b.Part]), slices.Clone(block.Parts[b.Part+1:])
	if len(tail.Parts) > 0 {
		after = slices.Insert(after, 0, tail)
		head.From = llm.Place{} // Only one message may claim that place in the history.
	}
	if len(head.Parts) > 0 {
		before = append(before, head)
	}
	return before, llm.Message{Role: block.Role, Parts: []llm.Part{block.Parts[b.Part]}}, after
}

// WithoutBlocks returns messages without their compaction blocks. It modifies messages.
func WithoutBlocks(messages []llm.Message) []llm.Message {
	kept := messages[:0]
	for _, m := range messages {
		parts := len(m.Parts)
		m.Parts = slices.DeleteFunc(m.Parts, func(p llm.Part) bool { return IsBlock(&m, &p) })
		if len(m.Parts) > 0 || parts == 0 {
			kept = append(kept, m)
		}
	}
	return kept
}

// HidesPins reports whether a block has replaced something that is pinned, which the model then no
// longer sees. The outputs of the named tools count as pinned.
func (b Block) HidesPins(messages []llm.Message, tools []string) bool {
	callsTool := func(p llm.Part) bool { return p.Kind == llm.KindCall && slices.Contains(tools, p.Name) }
	dead := messages[b.DeadFrom(messages):b.Message]
	for i := range dead {
		if HasPin(&dead[i]) || slices.ContainsFunc(dead[i].Parts, callsTool) {
			return true
		}
	}
	return false
}
