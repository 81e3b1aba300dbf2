package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

const note = "Never deploy on a Friday."

func otherChat() winnow.Prompt {
	return winnow.Prompt{Messages: []winnow.Message{winnow.System("Be brief."), winnow.User("Plan a trip.")}}
}

func (s *flakyStore) requireEmpty(t *testing.T) {
	t.Helper()
	refs, err := s.Refs(t.Context(), chatID)
	require.NoError(t, err)
	require.Empty(t, refs)
	require.Nil(t, s.saved(t))
}

func TestAStoreThatComesBackEmptyDoesNotTakePinsOrSettings(t *testing.T) {
	for _, feedBack := range []bool{false, true} {
		s := &flakyStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		c.say("70")
		require.NoError(t, c.Pin(t.Context(), note))
		res := c.expect(winnow.Compacted, promptOf(80))
		require.NoError(t, s.Delete(t.Context(), chatID))

		assert.InDelta(t, 70, c.status().Policy.Trigger.Percent, 0)
		require.Error(t, c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After}))
		s.requireEmpty(t)

		next := promptOf(81)
		if feedBack {
			next.Messages = append(res.Messages, stepsBetween(80, 81)...)
		}
		res = c.fit(next)
		assert.Contains(t, textOf(res.Messages), note)
		require.Len(t, res.Report.Warnings, 1)
		require.ErrorContains(t, res.Report.Warnings[0], "restored")
		restarted := newConversation(t, &folding{}, winnow.Options{Store: s})
		assert.InDelta(t, 70, restarted.status().Policy.Trigger.Percent, 0)
		assert.Contains(t, textOf(restarted.fit(promptOf(82)).Messages), note)
	}
}

func TestPinsSurviveAnotherReplicaThatBeginsTheLostStateAgain(t *testing.T) {
	s := &flakyStore{}
	live := newConversation(t, &folding{}, winnow.Options{Store: s})
	require.NoError(t, live.Pin(t.Context(), note))
	live.fit(promptOf(5))
	require.NoError(t, s.Delete(t.Context(), chatID))
	require.NoError(t, newConversation(t, &folding{}, winnow.Options{Store: s}).Pin(t.Context(), "Use tabs."))

	sent := textOf(live.fit(promptOf(6)).Messages)
	assert.Contains(t, sent, note)
	assert.Contains(t, sent, "Use tabs.")
}

func TestANewChatUnderADeletedIDGetsNothingOfTheOld(t *testing.T) {
	s := &flakyStore{}
	stale := newConversation(t, &folding{}, winnow.Options{Store: s})
	require.NoError(t, stale.Pin(t.Context(), note))
	stale.expect(winnow.Compacted, promptOf(80))
	require.NoError(t, newConversation(t, &folding{}, winnow.Options{Store: s}).Delete(t.Context()))
	s.requireEmpty(t)

	require.ErrorIs(t, stale.Pin(t.Context(), "Use tabs."), winnow.ErrDeleted)
	require.NoError(t, newConversation(t, &folding{}, winnow.Options{Store: s}).Pin(t.Context(), "Use tabs."))
	sent := textOf(stale.fit(otherChat()).Messages)
	assert.Contains(t, sent, "Use tabs.")
	assert.NotContains(t, sent, note)
	assert.NotContains(t, textOf(stale.fit(otherChat()).Messages), note)
}

func TestEveryCallAfterDeleteFails(t *testing.T) {
	s := &flakyStore{}
	for _, opts := range []winnow.Options{{}, {Store: s}} {
		c := newConversation(t, &folding{}, opts)
		res := c.expect(winnow.Compacted, promptOf(80))
		require.NoError(t, c.Delete(t.Context()))
		for name, err := range everyCall(t.Context(), c.Conversation) {
			require.ErrorIs(t, err, winnow.ErrDeleted, name)
		}
		require.ErrorIs(t, c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After}), winnow.ErrDeleted)
		_, err := c.Recall(t.Context(), `{"search":"step"}`)
		require.ErrorIs(t, err, winnow.ErrDeleted)
		require.NoError(t, c.Delete(t.Context()))
		s.requireEmpty(t)
	}
}

func TestASummaryInFlightWritesNothingAfterADelete(t *testing.T) {
	for _, background := range []bool{false, true} {
		for _, elsewhere := range []bool{false, true} {
			t.Run(fmt.Sprint("background ", background, ", deleted elsewhere ", elsewhere), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, model := &flakyStore{}, slowModel()
					opts := winnow.Options{Store: s, Summarizers: model.only()}
					c := newConversation(t, &folding{}, opts)
					wait := func() (winnow.Result, error) { return winnow.Result{}, nil }
					if background {
						c.endTurn(winnow.Started, promptOf(80), winnow.TurnEnd{})
					} else {
						wait = c.fitLater(t.Context(), promptOf(80))
					}
					synctest.Wait()
					require.EqualValues(t, 1, model.calls.Load())

					if elsewhere {
						require.NoError(t, newConversation(t, &folding{}, opts).Delete(t.Context()))
						close(model.gate)
					} else {
						require.NoError(t, c.Delete(t.Context()))
					}
					_, err := wait()
					synctest.Wait()
					assert.Equal(t, !background && !elsewhere, errors.Is(err, winnow.ErrDeleted), err)
					s.requireEmpty(t)
				})
			})
		}
	}
}

// interrupted is a strategy that lets something else happen while it works.
type interrupted struct {
	folding
	meanwhile func()
}

func (s *interrupted) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	s.meanwhile()
	return s.folding.Compact(ctx, req)
}

func TestACompactionWithNoModelWritesNothingAfterADelete(t *testing.T) {
	s := &flakyStore{}
	c := newConversation(t, &interrupted{meanwhile: func() { require.NoError(t, s.Delete(t.Context(), chatID)) }}, winnow.Options{Store: s})
	require.NoError(t, c.Pin(t.Context(), strings.Repeat(note+" ", 60)))
	c.expect(winnow.Compacted, promptOf(80))
	s.requireEmpty(t)
}

func TestANewChatWithTheSameGreetingGetsNoPinOfADeletedOne(t *testing.T) {
	s := &flakyStore{}
	stale := newConversation(t, &folding{}, winnow.Options{Store: s})
	require.NoError(t, stale.Pin(t.Context(), note))
	stale.fit(otherChat())
	require.NoError(t, s.Delete(t.Context(), chatID))
	assert.NotContains(t, textOf(stale.fit(otherChat()).Messages), note)
}

func TestWhatCouldNotBeArchivedIsDroppedWithItsConversation(t *testing.T) {
	s := &flakyStore{}
	stale := newConversation(t, &folding{}, winnow.Options{Store: s})
	stale.fit(promptOf(1))
	s.down.Store(true)
	stale.expect(winnow.Compacted, promptOf(80))
	s.down.Store(false)
	require.NoError(t, s.Delete(t.Context(), chatID))

	stale.fit(otherChat())
	refs, err := s.Refs(t.Context(), chatID)
	require.NoError(t, err)
	assert.Empty(t, refs)
}

func TestASummaryOfADeletedChatDoesNotReachTheNextUnderItsID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, model := &flakyStore{}, slowModel()
		wait := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: model.only()}).fitLater(t.Context(), promptOf(80))
		time.Sleep(time.Second)
		require.NoError(t, s.Delete(t.Context(), chatID))
		require.NoError(t, newConversation(t, &folding{}, winnow.Options{Store: s}).Pin(t.Context(), note))
		next := s.saved(t)

		close(model.gate)
		_, err := wait()
		require.NoError(t, err)
		refs, err := s.Refs(t.Context(), chatID)
		require.NoError(t, err)
		assert.Empty(t, refs)
		assert.Equal(t, next, s.saved(t))
	})
}

func TestAHistoryThatCarriesOnADeletedOneIsServedButNeverStored(t *testing.T) {
	s := &flakyStore{}
	opts := winnow.Options{Store: s}
	stale := newConversation(t, &folding{}, opts)
	require.NoError(t, stale.Pin(t.Context(), note))
	sent := stale.expect(winnow.Compacted, promptOf(80))
	require.NoError(t, newConversation(t, &folding{}, opts).Delete(t.Context()))
	require.NoError(t, newConversation(t, &folding{}, opts).Delete(t.Context()))

	for _, c := range []conversation{stale, newConversation(t, &folding{}, opts)} {
		for _, p := range []winnow.Prompt{promptOf(80), promptOf(130), {Messages: append(sent.Messages, stepsBetween(80, 160)...)}} {
			res := c.fit(p)
			require.ErrorIs(t, errors.Join(res.Report.Warnings...), winnow.ErrDeleted)
			require.NoError(t, c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After}))
			c.endTurn(winnow.Skipped, p, winnow.TurnEnd{})
			s.requireEmpty(t)
		}
	}

	// A new conversation under the id is stored, and a late retry of the old one still is not.
	fresh := newConversation(t, &folding{}, opts)
	assert.Empty(t, fresh.fit(otherChat()).Report.Warnings)
	saved := s.saved(t)
	require.NotNil(t, saved)
	newConversation(t, &folding{}, opts).expect(winnow.Compacted, promptOf(80))
	assert.Equal(t, saved, s.saved(t))
}

// racingStore runs a function just before the nth call that is made for the conversation.
type racingStore struct {
	*flakyStore
	n    int
	race func()
}

func (s *racingStore) tick() {
	if s.n--; s.n == 0 {
		s.race()
	}
}

func (s *racingStore) Load(ctx context.Context, id string) ([]byte, error) {
	s.tick()
	return s.flakyStore.Load(ctx, id)
}

func (s *racingStore) Swap(ctx context.Context, id string, old, next []byte) error {
	s.tick()
	return s.flakyStore.Swap(ctx, id, old, next)
}

func (s *racingStore) Put(ctx context.Context, id string, texts map[string]string) error {
	s.tick()
	return s.flakyStore.Put(ctx, id, texts)
}

func TestADeletionHoldsWhereverItFallsInATurn(t *testing.T) {
	for _, begun := range []bool{false, true} {
		for _, reused := range []bool{false, true} {
			// The first two calls load the state and the tombstone. A deletion before them is of nothing.
			for n, raced := 3, true; raced; n++ {
				raced = false
				s := &racingStore{flakyStore: &flakyStore{}}
				c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: (&fakeModel{}).only()})
				if begun {
					c.fit(promptOf(10))
				}
				s.n, s.race = n, func() {
					raced = true
					elsewhere := winnow.Options{Store: s.flakyStore}
					require.NoError(t, newConversation(t, &folding{}, elsewhere).Delete(t.Context()))
					if reused {
						require.NoError(t, newConversation(t, &folding{}, elsewhere).Pin(t.Context(), note))
					}
				}
				c.fit(promptOf(80))
				if s.n = -1; raced {
					c.fit(promptOf(160))
					refs, err := s.Refs(t.Context(), chatID)
					require.NoError(t, err)
					require.Empty(t, refs, "begun %v, reused %v, call %d", begun, reused, n)
					require.NotContains(t, string(s.saved(t)), "checkpoints")
				}
			}
		}
	}
}

func TestADeletionOutlastsARewindAndAHistoryThatIsFedBack(t *testing.T) {
	s := &flakyStore{}
	opts := winnow.Options{Store: s}
	sent := newConversation(t, &folding{}, opts).fit(promptOf(40))
	require.NoError(t, newConversation(t, &folding{}, opts).Delete(t.Context()))

	newConversation(t, &folding{}, opts).fit(promptOf(15))
	s.requireEmpty(t)
	for steps := 40; steps < 200; steps += 20 {
		sent = newConversation(t, strategies.Staged{}, opts).fit(winnow.Prompt{Messages: append(sent.Messages, stepsBetween(steps, steps+20)...)})
		s.requireEmpty(t)
	}
}
