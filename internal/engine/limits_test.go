package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// serve plays a growing history against a server that reports count(tokens sent), and returns the
// largest request of the last ten and the errors of Observe.
func serve(c conversation, model string, history func(steps int) []winnow.Message, count func(sent int) int) (largest int, errs []error) {
	for steps := 1; steps <= 40; steps++ {
		p := winnow.Prompt{Model: model, Messages: history(steps)}
		res := c.fit(p)
		p.Messages = res.Messages
		if err := c.Observe(c.t.Context(), res, winnow.Usage{Input: count(sizeOf(p))}); err != nil {
			errs = append(errs, err)
		}
		if steps > 30 {
			largest = max(largest, sizeOf(p))
		}
	}
	return largest, errs
}

func TestUsageThatStaysFlatIsTheServersLimit(t *testing.T) {
	c := newConversation(t, strategies.Staged{}, winnow.Options{})
	largest, errs := serve(c, "qwen3", historyOf, func(sent int) int {
		for sent > 8192 {
			sent -= 700 // The server drops whole messages.
		}
		return sent
	})
	assert.LessOrEqual(t, largest, 8192)
	require.Len(t, errs, 1)
	assert.ErrorContains(t, errs[0], "the server is cutting them")
	assert.InDelta(t, 8000, c.status().Learnt.Window, 200)
}

func TestUsageThatIsLowForAnotherReasonTeachesNoLimit(t *testing.T) {
	thinking := func(steps int) []winnow.Message {
		messages := historyOf(0)
		for i := range steps {
			thought := winnow.Part{Kind: winnow.KindReasoning, Text: outputOf(i)}
			messages = append(messages, winnow.Message{Role: winnow.RoleAssistant, Parts: []winnow.Part{thought, {Kind: winnow.KindText, Text: "Yes."}}}, winnow.User("More."))
		}
		return messages
	}
	for name, play := range map[string]func(conversation){
		"the count leaves out the cache": func(c conversation) { serve(c, "", historyOf, func(int) int { return 1020 }) },
		"reasoning is discarded":         func(c conversation) { serve(c, "", thinking, func(sent int) int { return 5000 + sent/100 }) },
		"Anthropic edits the context": func(c conversation) {
			serve(c, "claude-sonnet-4-5", historyOf, func(sent int) int { return min(sent, 8000) })
		},
	} {
		c := newConversation(t, strategies.Staged{}, winnow.Options{})
		play(c)
		assert.Zero(t, c.status().Learnt, name)
	}
}

func TestAGuessedLimitCanBeUnlearnt(t *testing.T) {
	for name, unlearn := range map[string]func(c conversation, s winnow.Store) conversation{
		"by time": func(c conversation, _ winnow.Store) conversation {
			time.Sleep(61 * time.Minute)
			return c
		},
		"by the harness": func(c conversation, _ winnow.Store) conversation {
			require.NoError(c.t, c.ResetLimits(c.t.Context()))
			return c
		},
		"by the user": func(c conversation, _ winnow.Store) conversation {
			c.say("reset")
			return c
		},
		"by a new window": func(c conversation, s winnow.Store) conversation {
			reopened, err := winnow.New(1_000_000, &folding{}, &winnow.Options{ID: chatID, Store: s, Counter: quarterCounter})
			require.NoError(c.t, err)
			return conversation{reopened, c.t}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &flakyStore{}
				c := newConversation(t, &folding{}, winnow.Options{Store: s})
				_, err := c.Recover(t.Context(), promptOf(10), winnow.Rejection{})
				require.NoError(t, err)
				assert.Contains(t, c.status().String(), "guessed limit of 9")
				_, err = c.Fit(t.Context(), winnow.Prompt{Messages: []winnow.Message{winnow.User(strings.Repeat("word", 20_000))}})
				assert.Contains(t, requireTooLarge(t, err).What, "guessed limit of 9")

				c = unlearn(c, s)
				assert.Equal(t, historyOf(12), c.fit(promptOf(12)).Messages, "the full history returns")
				assert.Zero(t, c.status().Learnt)
			})
		})
	}
}

func TestTheFullHistoryReturnsWithTheLargeModel(t *testing.T) {
	model := &fakeModel{}
	c := newConversation(t, &folding{}, winnow.Options{Summarizers: model.only(), Policy: winnow.Policy{Cooldown: -1}})
	switchTo := func(window int) { c.set(func(p *winnow.Policy) { p.Window = window }) }
	for steps := 40; steps < 43; steps++ {
		switchTo(20_000)
		assert.Less(t, len(c.fit(promptOf(steps)).Messages), 40)
		switchTo(0)
		assert.Equal(t, historyOf(steps), c.fit(promptOf(steps)).Messages)
	}
	assert.EqualValues(t, 1, model.calls.Load(), "the small model's compaction is used again")

	manual, err := c.Compact(t.Context(), promptOf(45), "")
	require.NoError(t, err)
	switchTo(1_000_000)
	assert.Equal(t, manual.Messages, c.fit(promptOf(45)).Messages, "a compaction that was asked for stands")
}
