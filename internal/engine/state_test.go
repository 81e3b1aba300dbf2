package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/strategies"
)

func TestLedgerRecordsSettingsAndRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, s := slowModel(), &flakyStore{}
		opts := winnow.Options{Store: s, Summarizers: model.only()}
		c, start := newConversation(t, &folding{steps: 60}, opts), time.Now().UTC()
		c.say("target 25")
		wait := c.fitLater(t.Context(), promptOf(95))
		time.Sleep(time.Second)
		assert.Equal(t, []string{"settings completed", "threshold running"}, c.runs())
		model.finish()
		res, err := wait()
		require.NoError(t, err)

		model.err = errors.New("cannot say " + secret)
		_, err = c.Compact(t.Context(), promptOf(160), secret)
		require.NoError(t, err)

		ledger := c.ledger()
		require.Len(t, ledger, 3)
		assert.Equal(t, winnow.Entry{
			ID: 1, Reason: winnow.FromSettings, Status: winnow.Completed, Started: start, Ended: start, Policy: winnow.Policy{Target: 25},
		}, ledger[0])
		assert.Equal(t, winnow.Entry{
			ID: 2, Reason: winnow.FromThreshold, Status: winnow.Completed, Started: start, Ended: start.Add(time.Second),
			Before: res.Report.Before, After: res.Report.After, FirstKept: len(historyOf(60)), SummaryHash: ledger[1].SummaryHash,
		}, ledger[1])
		assert.Regexp(t, `^[0-9a-f]{12}$`, ledger[1].SummaryHash)
		assert.Regexp(t, `^[0-9a-f]{12}$`, ledger[2].ErrorHash)
		assert.Equal(t, len(historyOf(120)), ledger[2].FirstKept, "an index in the full history")

		assert.Equal(t, ledger, newConversation(t, &folding{}, opts).ledger())
		saved := gjson.GetBytes(s.saved(t), "state.ledger")
		assert.Len(t, saved.Array(), 3)
		assert.NotContains(t, saved.Raw, secret)
	})
}

func TestLedgerKeepsTheLatestEntries(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{})
	for range 250 {
		c.set(func(p *winnow.Policy) { p.MinSpan++ })
	}
	c.ledger()[0].ID = 0 // the caller's copy
	ledger := c.ledger()
	assert.Equal(t, []int{200, 51, 250}, []int{len(ledger), ledger[0].ID, ledger[199].ID})
}

func TestCancelledFitChangesOnlyTheLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &flakyStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: slowModel().only()})
		require.NoError(t, c.Pin(t.Context(), "Use tabs."))
		before := gjson.GetBytes(s.saved(t), "state").Raw
		ctx, cancel := context.WithCancel(t.Context())
		wait := c.fitLater(ctx, promptOf(95))
		synctest.Wait()
		cancel()
		res, err := wait()
		require.ErrorIs(t, err, context.Canceled)
		assert.Zero(t, res)
		assert.Equal(t, []string{"threshold cancelled"}, c.runs())
		after, err := sjson.Delete(gjson.GetBytes(s.saved(t), "state").Raw, "ledger")
		require.NoError(t, err)
		after, err = sjson.Delete(after, "endings")
		require.NoError(t, err)
		assert.JSONEq(t, before, after)
	})
}

func TestResumeSendsTheSameBytesWithNoNewSummary(t *testing.T) {
	model := &fakeModel{}
	opts := winnow.Options{Store: &flakyStore{}, Summarizers: model.only()}
	p := promptOf(97)
	p.Messages[3] = winnow.ToolResult("c0", "not UTF-8: \xff\xfe <&> "+outputOf(0))
	first, err := newConversation(t, strategies.Staged{}, opts).Compact(t.Context(), p, "Summarize.")
	require.NoError(t, err)
	require.True(t, first.Report.Summarized)
	calls := model.calls.Load()

	for _, history := range [][]winnow.Message{p.Messages, first.Messages} {
		res := newConversation(t, strategies.Staged{}, opts).expect(winnow.Wait, winnow.Prompt{Messages: history})
		assert.Equal(t, textOf(first.Messages), textOf(res.Messages))
	}
	assert.Equal(t, calls, model.calls.Load())
}

// cutShort returns the state that a process leaves if it ends during a run.
func cutShort(t *testing.T) []byte {
	s := &flakyStore{}
	c, _ := running(t, winnow.Options{Store: s})
	defer c.Close()
	return s.saved(t)
}

func TestRunCutShortIsFailedAndSavedSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storeHolding(t, cutShort(t))
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		assert.Equal(t, []string{"background failed"}, c.runs())
		assert.False(t, c.status().Running)
		assert.Zero(t, s.saves.Load(), "looking writes nothing")
		c.expect(winnow.Wait, promptOf(1))
		assert.Equal(t, "failed", gjson.GetBytes(s.saved(t), "state.ledger.0.status").Str)
	})
}

func TestRunOfAReplicaThatDiedEndsInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &flakyStore{}
		c := newConversation(t, &folding{}, winnow.Options{Store: s, MinGain: new(0.0)})
		assert.Empty(t, c.ledger())
		require.NoError(t, s.Swap(t.Context(), chatID, nil, cutShort(t)))
		c.expect(winnow.Deferred, promptOf(70))
		time.Sleep(3*time.Minute + time.Second)
		c.expect(winnow.Compacted, promptOf(70))
		assert.Equal(t, []string{"background failed", "threshold completed"}, c.runs())
	})
}

func TestStatusDuringTheFirstLoadShowsTheSavedState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &flakyStore{}
		newConversation(t, &folding{}, winnow.Options{Store: s}).say("off")
		var loads atomic.Int32
		s.onLoad = func() {
			if loads.Add(1) == 1 {
				time.Sleep(time.Second)
			}
		}
		c := newConversation(t, &folding{}, winnow.Options{Store: s})
		wait := c.fitLater(t.Context(), promptOf(1))
		synctest.Wait()
		assert.Equal(t, winnow.ModeOff, c.status().Policy.Mode)
		_, err := wait()
		require.NoError(t, err)
	})
}

func TestSlowerOfTwoWritersStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, opts := slowModel(), winnow.Options{Store: &flakyStore{}}
		quick := newConversation(t, &folding{}, opts)
		quick.fit(promptOf(1))
		opts.Summarizers = model.only()
		slow := newConversation(t, &folding{}, opts)
		wait := slow.fitLater(t.Context(), promptOf(95))
		synctest.Wait()
		quick.expect(winnow.Compacted, promptOf(110))
		model.finish()

		res, err := wait()
		require.NoError(t, err)
		assert.LessOrEqual(t, res.Report.After, res.Report.Window)
		assert.Equal(t, []string{"threshold failed", "overflow completed"}, quick.runs()[:2])
		assert.Equal(t, quick.fit(promptOf(110)).Messages, slow.fit(promptOf(110)).Messages)

		interfere := sync.OnceFunc(func() { quick.say("off") })
		slow.set(func(p *winnow.Policy) {
			interfere()
			p.Target = 10
		})
		assert.Contains(t, slow.say(""), "off · trigger default · target 10%")
	})
}

// One conversation with no store, and a new process for every call, are given the same calls.
func TestReplicasDecideAsOne(t *testing.T) {
	commands := []string{"on", "off", "observe", "30", "60", "90", "target 20", "now"}
	rapid.Check(t, func(r *rapid.T) {
		type move struct{ kind, n int }
		moves := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) move {
			return move{rapid.IntRange(0, 9).Draw(r, "kind"), rapid.IntRange(0, 7).Draw(r, "n")}
		}), 8, 16).Draw(r, "moves")
		dropped := rapid.IntRange(0, 3).Draw(r, "dropped")
		var traces [2][]string
		for i, s := range []winnow.Store{nil, &flakyStore{}} {
			synctest.Test(t, func(t *testing.T) {
				opts := winnow.Options{Store: s, Summarizers: (&fakeModel{}).only(), Policy: winnow.Policy{Window: 20_000, MinSpan: 2000}}
				c, steps := newConversation(t, &folding{steps: dropped}, opts), 8
				for _, m := range moves {
					if s != nil {
						c = newConversation(t, &folding{steps: dropped}, opts)
					}
					var res winnow.Result
					var err error
					switch m.kind {
					case 0:
						time.Sleep(time.Duration(m.n) * time.Minute)
					case 1:
						err = c.Configure(t.Context(), func(p *winnow.Policy) { p.Trigger = winnow.Trigger{Percent: float64(25 + 10*m.n)} })
					case 2:
						c.say(commands[m.n])
					case 3:
						c.StartTurn()
						res.Report, err = c.EndTurn(t.Context(), promptOf(steps), winnow.TurnEnd{})
						synctest.Wait()
					case 4:
						err = c.Pin(t.Context(), fmt.Sprint("note ", m.n))
					case 5:
						res, err = c.Recover(t.Context(), promptOf(steps), winnow.Rejection{})
					default:
						steps += m.n / 2
						if res, err = c.Fit(t.Context(), promptOf(steps)); err == nil && m.kind == 6 {
							err = c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After + 100*m.n})
						}
					}
					traces[i] = append(traces[i], fmt.Sprint(m, res.Report, err, crc32.ChecksumIEEE([]byte(textOf(res.Messages)))))
				}
			})
		}
		require.Equal(r, traces[0], traces[1])
	})
}

func TestRequestsGoOnWhileTheStoreIsDown(t *testing.T) {
	s := &flakyStore{}
	opts := winnow.Options{Store: s, Summarizers: (&fakeModel{}).only()}
	c := newConversation(t, &folding{}, opts)
	c.say("target 20")
	s.down.Store(true)

	first := newConversation(t, &folding{}, opts).fit(promptOf(1))
	require.ErrorContains(t, first.Report.Warnings[0], "pinned notes and settings in it are missing")
	require.ErrorIs(t, c.Pin(t.Context(), "lost"), errDown)

	res := c.expect(winnow.Compacted, promptOf(110))
	assert.True(t, res.Report.Summarized)
	require.ErrorIs(t, errors.Join(res.Report.Warnings...), errDown)
	for _, removed := range res.Report.Removed {
		assert.Empty(t, removed.Ref)
	}
	assert.Equal(t, res.Messages, c.expect(winnow.Wait, promptOf(110)).Messages)

	s.down.Store(false)
	assert.Empty(t, c.fit(promptOf(110)).Report.Warnings)
	assert.Equal(t, res.Messages, newConversation(t, &folding{}, opts).expect(winnow.Wait, promptOf(110)).Messages)
	assert.NotContains(t, textOf(res.Messages), "lost")
}

// seal puts a state in a sound envelope.
func seal(version int, state string) []byte {
	return fmt.Appendf(nil, `{"winnow":%d,"crc":%d,"state":%s}`, version, crc32.ChecksumIEEE([]byte(state)), state)
}

// richState has settings, a note, calibration and checkpoints, for promptOf(6).
func richState(t testing.TB) []byte {
	s := &flakyStore{}
	c := newConversation(t, &folding{}, winnow.Options{Store: s, Summarizers: (&fakeModel{}).only()})
	c.say("70")
	require.NoError(t, c.Pin(t.Context(), "Use tabs."))
	res, err := c.Compact(t.Context(), promptOf(5), "")
	require.NoError(t, err)
	require.NoError(t, c.Observe(t.Context(), res, winnow.Usage{Input: 5000}))
	return s.saved(t)
}

func TestDamagedStateIsSetAsideAndCompactionGoesOn(t *testing.T) {
	good := richState(t)
	for _, c := range []struct {
		data []byte
		want string
		// salvaged says that the settings can still be trusted.
		salvaged bool
	}{
		{good[:len(good)/2], "damaged", true},
		{bytes.Replace(good, []byte(`"percent":70`), []byte(`"percent":71`), 1), "checksum", false},
		{[]byte("{}"), "damaged", false},
		{[]byte("null"), "damaged", false},
		{seal(1, `{"policy":{"mode":"never"}}`), "mode", false},
		{seal(1, `{"learnt":{"len":-1,"tokens":5}}`), "out of range", false},
		{seal(1, `{"checkpoints":[null]}`), "checkpoint 0", false},
		{seal(1, `{"policy":{"trigger":{"percent":70}},"checkpoints":[{"len":1,"view":[{"from":2}]}]}`), "checkpoint 0", true},
	} {
		for _, loadedBefore := range []bool{false, true} {
			s := storeHolding(t, good)
			conv := newConversation(t, &folding{}, winnow.Options{Store: s})
			if loadedBefore {
				conv.status()
			}
			require.NoError(t, s.Swap(t.Context(), chatID, good, c.data))
			res := conv.expect(winnow.Compacted, promptOf(110))
			require.ErrorIs(t, res.Report.Warnings[0], winnow.ErrState)
			require.ErrorContains(t, res.Report.Warnings[0], c.want)

			aside, err := s.Get(t.Context(), chatID, archive.Damaged.Ref(string(c.data)))
			require.NoError(t, err)
			assert.Equal(t, string(c.data), aside)
			restarted := newConversation(t, &folding{}, winnow.Options{Store: s})
			assert.Empty(t, restarted.expect(winnow.Wait, promptOf(111)).Report.Warnings)
			assert.Equal(t, c.salvaged || loadedBefore, restarted.status().Policy.Trigger.Percent == 70, c.want)
		}
	}
}

func TestANewerStateIsLeftUntouchedAndItsRequestsAreCompactedInMemory(t *testing.T) {
	newer := seal(99, `["another shape"]`)
	s := storeHolding(t, newer)
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	res := c.expect(winnow.Compacted, promptOf(110))
	require.ErrorContains(t, res.Report.Warnings[0], "version 99")
	require.NoError(t, c.Observe(t.Context(), res, winnow.Usage{Input: res.Report.After}))
	assert.Equal(t, res.Messages, c.expect(winnow.Wait, promptOf(111)).Messages[:len(res.Messages)])
	require.ErrorIs(t, c.Pin(t.Context(), note), winnow.ErrState)

	assert.Equal(t, newer, s.saved(t))
	refs, err := s.Refs(t.Context(), chatID)
	require.NoError(t, err)
	assert.Empty(t, refs)
}

// damagedStore finds the damage itself, as the folder store does.
type damagedStore struct{ *flakyStore }

func (s damagedStore) Load(ctx context.Context, id string) ([]byte, error) {
	data, err := s.flakyStore.Load(ctx, id)
	if err != nil {
		return nil, winnow.ErrState
	}
	return data, nil
}

func TestDamageThatAStoreReportsIsNoOutage(t *testing.T) {
	s := damagedStore{&flakyStore{}}
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	c.fit(promptOf(1))
	s.down.Store(true)
	require.ErrorIs(t, c.expect(winnow.Compacted, promptOf(110)).Report.Warnings[0], winnow.ErrState)
}

// survives makes every call on a saved state. None may panic, and no request may fail for the state's sake.
func survives(t *testing.T, data []byte) {
	errs := everyCall(t.Context(), newConversation(t, &folding{}, winnow.Options{Store: storeHolding(t, data)}).Conversation)
	require.NotErrorIs(t, errs["Fit"], winnow.ErrState)
}

func TestEveryFigureOfTheStateMayBeWrong(t *testing.T) {
	state := gjson.GetBytes(richState(t), "state")
	var paths []string
	var walk func(gjson.Result, []string)
	walk = func(v gjson.Result, at []string) {
		if v.Type == gjson.Number {
			paths = append(paths, strings.Join(at, "."))
		}
		if v.Type == gjson.JSON {
			v.ForEach(func(key, value gjson.Result) bool {
				walk(value, append(slices.Clip(at), key.String()))
				return true
			})
		}
	}
	walk(state, nil)
	require.Greater(t, len(paths), 30)
	for _, path := range paths {
		for _, n := range []int64{-1, 0, 1, 3, 1 << 30, 1<<63 - 1} {
			wrong, err := sjson.Set(state.Raw, path, n)
			require.NoError(t, err)
			require.NotPanics(t, func() { survives(t, seal(1, wrong)) }, "%s = %d", path, n)
		}
	}
}

func FuzzSavedState(f *testing.F) {
	good := richState(f)
	f.Add(string(good))
	f.Add(gjson.GetBytes(good, "state").Raw)
	f.Fuzz(func(t *testing.T, text string) {
		survives(t, []byte(text))
		survives(t, seal(1, text)) // past the checksum
	})
}
