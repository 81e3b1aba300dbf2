package view

import (
	"runtime"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// list follows a list of messages from call to call, and remembers what is known of each.
type list struct {
	history.Tracker
	sizes []sized
	// sound is the number of leading messages that are known to need no repair.
	sound int
	// counted is the number of leading messages whose total is up to date.
	counted int
	// beforeBlock and beforeCall are the numbers of leading messages that are known to have no compaction
	// block, and no call of the recall tool.
	beforeBlock, beforeCall int
}

// sized holds the size of one message, and the total up to and including it. The
// message has not been counted while own.Tokens is zero.
type sized struct{ own, total amount }

// amount is a size, with the number of its tokens that are reasoning and that are attachments.
type amount struct {
	history.Size
	reasoning, recalled int
}

// update makes the list describe messages.
func (l *list) update(messages []llm.Message) {
	known := min(len(l.sizes), len(messages))
	l.sizes = slices.Grow(l.sizes[:known], len(messages)-known)[:len(messages)]
	l.Update(messages, func(i int) {
		l.sizes[i], known = sized{}, min(known, i)
	})
	l.sound, l.counted, l.beforeBlock, l.beforeCall = min(l.sound, known), min(l.counted, known), min(l.beforeBlock, known), min(l.beforeCall, known)
}

// anyFrom reports whether has is true of a message from index *from on, and moves that index up to it.
func anyFrom(from *int, messages []llm.Message, has func(*llm.Message) bool) bool {
	for *from < len(messages) && !has(&messages[*from]) {
		*from++
	}
	return *from < len(messages)
}

func hasBlock(m *llm.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return history.IsBlock(m, &p) })
}

// parallelBytes is the amount of uncounted text that is worth one more core.
const parallelBytes = 128 << 10

// measure returns the size of messages, which the list must describe.
func (l *list) measure(messages []llm.Message, m *history.Meter) amount {
	var fresh []int
	freshBytes := 0
	for i := l.counted; i < len(messages); i++ {
		if s := &l.sizes[i]; s.own.Tokens == 0 {
			s.own.Size = history.Bulk(messages[i].Parts...)
			fresh, freshBytes = append(fresh, i), freshBytes+s.own.Bytes
		}
	}
	m.Expect(len(messages))
	workers := min(runtime.GOMAXPROCS(0), freshBytes/parallelBytes+1)
	count := func(worker int) {
		for n := worker; n < len(fresh); n += workers {
			message, own := messages[fresh[n]:fresh[n]+1], &l.sizes[fresh[n]].own
			if own.Tokens = m.Messages(message...); history.AnyHas(message, llm.KindReasoning) {
				own.reasoning = own.Tokens - m.SkippingReasoning(true).Messages(message...)
			}
			if history.HasAttachment(&message[0]) {
				own.recalled = own.Tokens - m.Messages(history.Detach(message, 1)...)
			}
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { count(worker) })
	}
	count(0)
	others.Wait()

	var total amount
	if l.counted > 0 {
		total = l.sizes[l.counted-1].total
	}
	for ; l.counted < len(messages); l.counted++ {
		own := l.sizes[l.counted].own
		total = amount{total.Plus(own.Size), total.reasoning + own.reasoning, total.recalled + own.recalled}
		l.sizes[l.counted].total = total
	}
	return total
}

// mend repairs messages, which the list must describe. While the earlier steps are
// known to be sound, it looks only at the newest.
func (l *list) mend(messages []llm.Message, rules provider.Rules) history.Repaired {
	from := max(l.sound-1, 0)
	for from > 0 && (messages[from].Role != llm.RoleAssistant || messages[from-1].Role == llm.RoleAssistant) {
		from--
	}
	r := history.Repair(messages[from:], rules)
	if len(r.Notes) > 0 && from > 0 {
		r = history.Repair(messages, rules)
	}
	l.sound = 0
	if len(r.Notes) == 0 {
		r.Messages = messages
		if !r.Linked {
			l.sound = len(messages)
		}
	}
	return r
}
