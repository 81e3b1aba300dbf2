package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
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

func TestAFrozenHistoryIsFollowedAsAnyOther(t *testing.T) {
	var tracker Tracker
	var chain Chain
	var last []llm.Message
	random := rand.New(rand.NewPCG(1, 2))
	for call := range 400 {
		messages := slices.Clone(last[:max(len(last)-random.IntN(3), 0)])
		for n := range random.IntN(6) {
			messages = append(messages, Say(llm.RoleUser, fmt.Sprint(call, n)))
		}
		if at := random.IntN(len(messages)*10 + 1); at < len(messages) {
			switch m := &messages[at]; call % 3 {
			case 0:
				m.Pinned = !m.Pinned
			case 1:
				m.Role = llm.RoleAssistant
			default:
				*m = Say(m.Role, fmt.Sprint("edit ", call))
			}
		}
		tracker.Update(messages, func(int) {})
		tracker.Freeze(messages)
		earlier, whole := chain, chain.Whole()
		chain = chain.Next(messages, func(i int) bool { return isCopyOf(&messages[i], &last[i]) })
		want := new(Hasher).Run(messages)
		assert.Equal(t, want, tracker.Whole(), "call %d", call)
		assert.Equal(t, want, chain.Whole(), "call %d", call)
		assert.Equal(t, whole, earlier.Whole())
		last = messages
	}
	assert.Greater(t, len(last), 3*mostOwnLinks)
}
