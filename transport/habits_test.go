package transport_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

func message(role, text string) object { return object{"role": role, "content": text} }

// turn adds a reply of about 150 tokens and a question, each of which has the word in it.
func (c chat) turn(word string) chat {
	n := len(c.messages)
	return c.with(message("assistant", strings.Repeat(fmt.Sprintf("This is answer %d about %s. ", n, word), 18))).say(fmt.Sprintf("What comes after %s %d?", word, n))
}

func (c chat) turns(word string, n int) chat {
	for range n {
		c = c.turn(word)
	}
	return c
}

// rewrite returns c with the text of one message changed. A negative index counts from the end.
func (c chat) rewrite(i int, edit func(string) string) chat {
	if c.messages = slices.Clone(c.messages); i < 0 {
		i += len(c.messages)
	}
	c.messages[i] = message(fmt.Sprint(c.messages[i]["role"]), edit(fmt.Sprint(c.messages[i]["content"])))
	return c
}

// counting returns options with a summarizer that counts its calls, and a policy under which a
// small window is worth a summary.
func counting(calls *atomic.Int64) transport.Options {
	model := winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
		return winnow.Summary{Text: fmt.Sprint("This is summary ", calls.Add(1), ".")}, nil
	})
	return transport.Options{Window: window, Conversation: winnow.Options{
		Summarizers: winnow.Summarizers{Cheap: model, Window: 100_000}, Policy: winnow.Policy{MinSpan: 100},
	}}
}

// habits are the things that harnesses do to the history of their nth request.
var habits = map[string]func(c chat, n int) chat{
	"a reminder": func(c chat, n int) chat { return c.say(fmt.Sprint("Reminder ", n)) },
	"context after the question": func(c chat, n int) chat {
		return c.rewrite(-1, func(s string) string { return s + strings.Repeat(fmt.Sprint(" Context ", n, "."), 10) })
	},
	"context around the question": func(c chat, n int) chat {
		return c.rewrite(-1, func(s string) string {
			return fmt.Sprintf("<context>%d</context><question>%s</question> Be brief.", n, s)
		})
	},
	"a prefill": func(c chat, _ int) chat { return c.with(message("assistant", "Well,")) },
	"a note near the end": func(c chat, n int) chat {
		c.messages = slices.Insert(slices.Clone(c.messages), max(len(c.messages)-4, 1), message("system", fmt.Sprint("Note ", n)))
		return c
	},
	"the time in the first message": func(c chat, n int) chat {
		return c.rewrite(0, func(s string) string { return fmt.Sprintf("It is 10:%d. %s", n, s) })
	},
	"a new system prompt": func(c chat, n int) chat {
		c.system = strings.Repeat(string(rune('a'+n%26)), 5) + c.system
		return c
	},
}

func TestAHabitCostsAtMostTwiceThePlainRun(t *testing.T) {
	testkit.Sequential(t)
	run := func(id string, habit func(chat, int) chat) (compactions, summaries int) {
		var calls atomic.Int64
		tr, c := newTransport(t, counting(&calls)), newChat()
		for n := range 70 {
			if c = c.turn("alpha"); fit(transport.WithID(t.Context(), id), t, tr, habit(c, n)) == winnow.Compacted {
				compactions++
			}
		}
		assert.LessOrEqual(t, tr.Held().Sessions, 3)
		return compactions, int(calls.Load())
	}
	plainCompactions, plainSummaries := run("", func(c chat, _ int) chat { return c })
	require.Greater(t, plainCompactions, 1)
	require.Positive(t, plainSummaries)
	for name, habit := range habits {
		for _, id := range []string{"", "named"} {
			compactions, summaries := run(id, habit)
			assert.LessOrEqual(t, compactions, 2*plainCompactions, "%s, id %q", name, id)
			assert.LessOrEqual(t, summaries, 2*plainSummaries, "%s, id %q", name, id)
		}
	}
}

func TestAHarnessThatEditsWhatWasFoldedStaysInTheCooldown(t *testing.T) {
	var calls atomic.Int64
	tr, c := newTransport(t, counting(&calls)), newChat().turns("alpha", 30)
	for n := range 10 {
		c = c.turn("alpha")
		fit(t.Context(), t, tr, c.rewrite(3, func(s string) string { return fmt.Sprint(s, n) }))
	}
	assert.EqualValues(t, 1, calls.Load())
}

// Before the second chat is sent, the first is counted high, refused, and summarised.
func TestStrangersShareNothing(t *testing.T) {
	greeting := chat{model: "gpt-4o"}.with(message("assistant", "Hi, how can I help?"))
	text := func(word string) string { return strings.Repeat("A line about "+word+". ", 450) }
	canned := func(n int) func(string) chat {
		return func(word string) chat {
			return newChat().turns("canned", n).with(message("assistant", "Go on.")).say(word)
		}
	}
	sameReplies := func(first, others func(word string) string) func(string) chat {
		return func(word string) chat {
			c := chat{model: "gpt-4o"}.say(first(word))
			for n := range 20 {
				c = c.with(message("assistant", strings.Repeat(fmt.Sprint("Answer ", n, ". "), 35))).say(others(word))
			}
			return c
		}
	}
	same, own := func(string) string { return "Next." }, func(word string) string { return "I am " + word + "." }
	for name, of := range map[string]func(word string) chat{
		"a greeting":                func(word string) chat { return greeting.say(text(word)) },
		"a greeting and a reminder": func(word string) chat { return greeting.say(text(word)).say("Be brief.") },
		"canned turns":              func(word string) chat { return newChat().turns("canned", 3).turn(word).say(text(word)) },
		"canned turns and one word": canned(6),
		"many canned turns":         canned(18),
		"a first message":           func(word string) chat { return chat{model: "gpt-4o", system: text(word)}.say("Hi") },
		"all but the system prompt": func(word string) chat { return chat{model: "gpt-4o", system: text(word)}.say("Hi").turns("canned", 3) },
		"all but the user's words":  sameReplies(same, own),
		"all but the first message": sameReplies(own, same),
		"the end of a longer history": func(word string) chat {
			c := newChat().turns("alpha", 20)
			if word == "bravo" {
				c.messages = c.messages[20:]
			}
			return c.turn(word)
		},
	} {
		var calls atomic.Int64
		first := func(tr *transport.Transport, c chat) *transport.Call {
			call, err := tr.Fit(t.Context(), transport.Request{Body: c.body()})
			require.NoError(t, err)
			return call
		}
		alone := first(newTransport(t, counting(&calls)), of("bravo"))
		summaries := calls.Swap(0)

		tr := newTransport(t, counting(&calls))
		neighbour := first(tr, of("alpha"))
		neighbour.Observe(t.Context(), fmt.Appendf(nil, `{"usage":{"prompt_tokens":%d}}`, neighbour.Event.Report.After*13/10))
		neighbour.Recover(t.Context(), http.StatusBadRequest, []byte(overflow))
		calls.Store(0)
		beside := first(tr, of("bravo"))
		assert.Equal(t, string(alone.Body), string(beside.Body), name)
		assert.Equal(t, alone.Event.Report.Before, beside.Event.Report.Before, name)
		assert.Equal(t, alone.Event.Report.Window, beside.Event.Report.Window, name)
		assert.Equal(t, summaries, calls.Load(), name)
	}
}

// A model that gives everyone the same replies leaves only the users' words to tell them apart by.
func TestConversationsInStepKeepTheirOwnSessions(t *testing.T) {
	const users = 20
	for _, name := range []string{"a reminder", "a prefill"} {
		var calls atomic.Int64
		tr, chats := newTransport(t, counting(&calls)), make([]chat, users)
		for n := range 25 {
			for user := range chats {
				if n == 0 {
					chats[user] = chat{model: "gpt-4o"}.say(fmt.Sprint("I am user ", user))
				}
				chats[user] = chats[user].turn("alpha")
				fit(t.Context(), t, tr, habits[name](chats[user], n))
			}
		}
		assert.Equal(t, users, tr.Held().Sessions, name)
		assert.EqualValues(t, users, calls.Load(), "each has one summary of its own, with %s", name)
	}
}

func TestAForkOfAShiftingHistoryInheritsItsCompaction(t *testing.T) {
	for name, habit := range habits {
		var calls atomic.Int64
		tr, c, n := newTransport(t, counting(&calls)), newChat(), 0
		for compacted := false; !compacted; n++ {
			c = c.turn("alpha")
			compacted = fit(t.Context(), t, tr, habit(c, n)) == winnow.Compacted
		}
		for _, word := range []string{"bravo", "charlie", "delta"} {
			for turns := 1; turns <= 2; turns++ {
				n++
				assert.NotEqual(t, winnow.Compacted, fit(t.Context(), t, tr, habit(c.turns(word, turns), n)), "%s, %s", name, word)
			}
		}
	}
}
