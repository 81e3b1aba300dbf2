package history

import (
	"github.com/winnow/winnow/llm"
)

// Dead returns the tokens in what a compaction block has replaced, and how many of those are
// reasoning. A digest that comes before the block is among them.
func (m *Meter) Dead(messages []llm.Message, b Block) (tokens, reasoning int) {
	from := b.DeadFrom(messages)
	count := func(m *Meter) int {
		n := m.Messages(messages[from:b.Message]...)
		for _, p := range messages[b.Message].Parts[:b.Part] {
			n += m.Part(p)
		}
		return n
	}
	if tokens = count(m); AnyHas(messages[from:b.Message+1], llm.KindReasoning) {
		reasoning = tokens - count(m.SkippingReasoning(true))
	}
	return tokens + m.Text(OpeningOf(messages[:from]).Digest), reasoning
}
