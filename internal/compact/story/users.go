package story

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// A message of up to shortQuote bytes is kept whole or not at all. No message is kept at over
	// longQuote bytes, unless it is pinned or the latest.
	shortQuote, longQuote = 600, 6000
	// labelTokens is about what an entry's label costs.
	labelTokens = 4
)

// Archive keeps the whole of a text that is shortened, and returns its reference or "".
type Archive func(text string) string

// ShortenQuote cuts the user's words to about n bytes of their ends.
func ShortenQuote(e *digest.Entry, n int, keep Archive) { shortenQuote(e, n, keep, plaintext.Around) }

func shortenQuote(e *digest.Entry, n int, keep Archive, cut func(text string, n int) string) {
	// The slack keeps a text from being cut again for the sake of its ellipsis.
	if len(e.Text) <= n+n/8 {
		return
	}
	if !e.Short {
		e.Short, e.Ref = true, keep(e.Text)
	}
	e.Text, e.Whole = cut(e.Text, n), false
}

// TrimUsers brings the user's messages within room tokens, not counting those that are pinned or the
// latest, nor a live request that the room could hold. Long messages are shortened, oldest first, once
// the messages pass half of the room.
//
// Whole messages go only when all of it is full. Any message that says something may correct an earlier
// one, in words that nothing here could tie to it. So those that say nothing go first, and then the
// others go strictly oldest first, each with all that came before it.
func TrimUsers(story []digest.Entry, room int, count func(string) int, keep Archive) []digest.Entry {
	story = slices.Clone(story)
	cost, total := make([]int, len(story)), 0
	words := sync.OnceValue(func() *vocabulary {
		return vocabularyOf(story, func(e *digest.Entry) bool { return e.Kind == digest.User })
	})
	shorten := func(i, n int) {
		if room > 0 { // With no room they all go, however short.
			shortenQuote(&story[i], n, keep, func(text string, n int) string { return words().gistOf(text).cut(n) })
		}
		now := count(story[i].Text) + count(story[i].Name) + labelTokens
		total, cost[i] = total-cost[i]+now, now
	}
	var free []int
	for i := range story {
		if e := &story[i]; e.Kind == digest.User && !e.Pinned && !e.Latest && (!e.Whole || count(e.Text) > room) {
			free = append(free, i)
			shorten(i, longQuote)
		}
	}
	for _, size := range []int{4 * shortQuote, 2 * shortQuote, shortQuote, shortQuote / 3} {
		for _, i := range free {
			if e := &story[i]; total > room/2 && (e.Short || len(e.Text) > shortQuote) {
				shorten(i, size)
			}
		}
	}
	if total <= room {
		return story
	}
	gone, before := make([]bool, len(story)), 0
	if room > 0 {
		for _, i := range words().routine(story, free) {
			if total > room {
				gone[i], total = true, total-cost[i]
			}
		}
	}
	for _, i := range free {
		if total > room && !gone[i] {
			before, total = i+1, total-cost[i]
		}
	}
	return digest.Without(story, func(i int) bool {
		e := &story[i]
		return gone[i] || i < before && !e.Pinned && !e.Latest && (!e.Whole || e.Kind == digest.User)
	})
}

// routine returns, oldest first, those of the user's messages that say nothing: all their terms are in many
// others, or a later one differs only in its numbers. A brief one that closely follows a message that does say
// something is not among them, since even "no" may take that back.
func (v *vocabulary) routine(story []digest.Entry, messages []int) (found []int) {
	const near, brief = 3, 40 // messages, bytes
	common, last := max(len(messages)/20, 4), map[string]int{}
	forms, usual := make([]string, len(story)), make([]bool, len(story))
	for _, i := range messages {
		terms := v.terms(story[i].Text)
		usual[i] = !slices.ContainsFunc(terms, func(term string) bool { return v.holders[term] < common })
		forms[i] = strings.Join(slices.DeleteFunc(terms, func(term string) bool { return strings.ContainsFunc(term, unicode.IsDigit) }), " ")
		last[forms[i]] = i
	}
	since := near
	for _, i := range messages {
		if since++; !usual[i] && last[forms[i]] == i {
			since = 0
		} else if since > near || usual[i] && len(story[i].Text) > brief {
			found = append(found, i)
		}
	}
	return found
}
