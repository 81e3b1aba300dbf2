package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow/llm"
)

func TestEveryChangeOfMarksIsNoticed(t *testing.T) {
	mark := func(m *llm.Message, bits int) {
		m.Pinned, m.Parts[0].Pinned, m.Parts[0].Pending = bits&1 != 0, bits&2 != 0, bits&4 != 0
	}
	for from := range 8 {
		for to := range 8 {
			messages := []llm.Message{{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindCall, ID: "1", Text: "{}"}}}}
			var tracker Tracker
			mark(&messages[0], from)
			tracker.Update(messages, func(int) {})
			mark(&messages[0], to)
			changed := false
			tracker.Update(messages, func(int) { changed = true })
			assert.Equal(t, from != to, changed, "from %03b to %03b", from, to)
			assert.Equal(t, Chain{}.Next(messages, nil).Whole(), tracker.Whole())
		}
	}
}

// BenchmarkUnchanged tells that 1,000 messages are unchanged, by their addresses and without
// them. Without them each message must also be copied again, to let go of its old strings.
func BenchmarkUnchanged(b *testing.B) {
	messages := make([]llm.Message, 1000)
	for i := range messages {
		messages[i] = Say(llm.RoleUser, strings.Repeat(fmt.Sprint("line ", i, "\n"), 60))
	}
	var tracker Tracker
	tracker.Update(messages, func(int) {})
	b.Run("impl=contents", func(b *testing.B) {
		for b.Loop() {
			for i := range messages {
				if tracker.copies[i].equals(&messages[i]) {
					tracker.copies[i].set(&messages[i])
				}
			}
		}
	})
	b.Run("impl=addresses", func(b *testing.B) {
		for b.Loop() {
			tracker.Update(messages, nil)
		}
	})
}
