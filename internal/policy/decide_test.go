package policy

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/llm"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// at returns an ordinary call at that usage of a 100,000-token window: the policy is the
// default, the strategy acts from 60%, and the cache is warm.
func at(used int, changes ...func(*Situation)) Situation {
	s := Situation{
		Policy: Default(100_000), Threshold: 0.6, Cache: CacheOf(llm.Cache{}, llm.Cache{}),
		Used: used, Window: 100_000, Over: used > 100_000, Now: noon, LastRequest: noon.Add(-time.Second),
	}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func manual(s *Situation)         { s.Asked = compaction.FromManual }
func rejected(s *Situation)       { s.Asked = compaction.FromRecovery }
func modeOff(s *Situation)        { s.Policy.Mode = compaction.ModeOff }
func neverCompacts(s *Situation)  { s.Threshold = math.Inf(1) }
func busy(s *Situation)           { s.Busy = true }
func nothingNew(s *Situation)     { s.NothingNew = true }
func cacheExpired(s *Situation)   { s.LastRequest = noon.Add(-time.Hour) }
func justSummarized(s *Situation) { s.LastSummary = noon.Add(-time.Minute) }

func trigger(percent float64) func(*Situation) {
	return func(s *Situation) { s.Policy.Trigger.Percent = percent }
}

func skippedAt(used int) func(*Situation) { return func(s *Situation) { s.SkippedAt = used } }

func recalled(tokens int) func(*Situation) { return func(s *Situation) { s.Recalled = tokens } }

func minGain(share float64) func(*Situation) { return func(s *Situation) { s.MinGain = &share } }

const goAhead compaction.Decision = ""

func TestWhenACompactionIsTried(t *testing.T) {
	for _, c := range []struct {
		when string
		s    Situation
		want compaction.Decision
	}{
		{"below the strategy's threshold, it waits", at(59_999), compaction.Wait},
		{"at the threshold, it is tried", at(60_000), goAhead},
		{"a trigger replaces a lower threshold", at(69_999, trigger(70)), compaction.Wait},
		{"a trigger replaces a higher threshold", at(30_000, trigger(30)), goAhead},
		{"with the mode off, not even an overflow is compacted", at(120_000, modeOff), compaction.Off},
		{"a manual compaction works with the mode off, at any usage", at(1000, modeOff, manual), goAhead},
		{"a strategy that never compacts refuses even a manual one", at(120_000, neverCompacts, manual), compaction.Off},
		{"a run in the background is waited for", at(85_000, busy), compaction.Deferred},
		{"an overflow waits for nothing", at(120_000, busy, nothingNew, skippedAt(119_000)), goAhead},
		{"a recovery leaves a request that now fits", at(85_000, rejected), compaction.Wait},
		{"the same history is not compacted twice", at(85_000, nothingNew), compaction.Wait},
		{"a trial that freed too little is not repeated at once", at(63_000, skippedAt(61_000)), compaction.Skipped},
		{"it is repeated after 4% of growth", at(65_000, skippedAt(61_000)), goAhead},
		{"it is not repeated while too little has been added for it to pay", at(69_000, skippedAt(61_000), func(s *Situation) { s.Shortfall = 9000 }), compaction.Skipped},
		{"it is repeated at the next rung", at(70_001, skippedAt(69_000)), goAhead},
		{"a strategy with a threshold of its own has no rungs", at(80_001, skippedAt(79_000), func(s *Situation) { s.Threshold = 0.75 }), compaction.Skipped},
		{"it is repeated once the cache has expired", at(63_000, skippedAt(61_000), cacheExpired), goAhead},
		{"attachments do not count towards the strategy's threshold", at(75_000, recalled(20_000)), compaction.Wait},
		{"they are dropped where steps would be folded", at(81_000, recalled(30_000)), goAhead},
	} {
		assert.Equal(t, c.want, Consider(c.s).Refusal, c.when)
	}
}

func TestWhenATrialIsMadeReal(t *testing.T) {
	frees := func(freed, rewritten int) Trial {
		return Trial{Changed: true, Freed: freed, Rewritten: rewritten, Target: 32_000}
	}
	for _, c := range []struct {
		when  string
		s     Situation
		trial Trial
		want  compaction.Decision
	}{
		{"a large gain pays for the cache", at(82_000), frees(50_000, 30_000), goAhead},
		{"a gain that takes over 20 calls to pay does not", at(72_000), frees(20_000, 50_000), compaction.Skipped},
		{"under a tenth of the window is never worth a warm cache", at(72_000), frees(9000, 0), compaction.Skipped},
		{"any gain will do once the cache has expired", at(72_000, cacheExpired), frees(1, 70_000), goAhead},
		{"any gain will do if it was asked for", at(72_000, manual), frees(1, 70_000), goAhead},
		{"an overflow is compacted whatever it costs", at(101_000), frees(1500, 99_000), goAhead},
		{"a minimum gain replaces the prices", at(72_000, minGain(0.2)), frees(20_000, 50_000), goAhead},
		{"and refuses less, however cheap", at(72_000, minGain(0.2)), frees(19_999, 0), compaction.Skipped},
		{"a trigger is honoured if a fifth of it is freed", at(50_000, trigger(50)), frees(10_000, 40_000), goAhead},
		{"but not for a sliver", at(50_000, trigger(50)), frees(2000, 40_000), compaction.Skipped},
		{"a strategy with nothing to remove is waited for", at(72_000), Trial{}, compaction.Wait},
		{"a strategy that failed is skipped", at(72_000), Trial{Failed: true}, compaction.Skipped},
	} {
		assert.Equal(t, c.want, Weigh(c.s, c.trial).Refusal, c.when)
	}
}

func TestACompactionIsWeighedAgainstWaiting(t *testing.T) {
	leaves := func(s Situation, after, growth int) Trial {
		return Trial{Changed: true, Freed: s.Used - after, Rewritten: after, Target: 24_000, Growth: growth}
	}
	for _, c := range []struct {
		when          string
		s             Situation
		after, growth int
		want          compaction.Decision
	}{
		{"a shallow one waits for the deep one", at(62_000), 38_000, 2000, compaction.Skipped},
		{"one that is deep already does not", at(62_000), 24_000, 500, goAhead},
		{"slow growth is folded at its rung", at(81_000), 24_000, 1000, goAhead},
		{"fast growth would soon lose the cache again, so it waits", at(81_000), 24_000, 7000, compaction.Skipped},
		{"a harness that shortens outputs itself is waited for", at(81_000, func(s *Situation) { s.HarnessShortens = true }), 24_000, 1000, compaction.Skipped},
		{"but not past the next rung", at(90_500), 44_000, 4000, goAhead},
		{"nor then for a gain that is slow to pay, since the cache is about to go", at(91_000), 61_000, 4000, goAhead},
		{"nor if the cache is gone anyway", at(62_000, cacheExpired), 38_000, 2000, goAhead},
		{"nor if the user chose the moment", at(62_000, trigger(60)), 38_000, 2000, goAhead},
		{"nor for a strategy with a threshold of its own", at(76_000, func(s *Situation) { s.Threshold = 0.75 }), 24_000, 9000, goAhead},
	} {
		assert.Equal(t, c.want, Weigh(c.s, leaves(c.s, c.after, c.growth)).Refusal, c.when)
	}
}

func TestWhenAModelIsCalled(t *testing.T) {
	spans := func(span int) Trial {
		return Trial{Changed: true, Freed: 50_000, Rewritten: 30_000, WantsModel: true, Span: span}
	}
	for _, c := range []struct {
		when  string
		s     Situation
		trial Trial
		want  compaction.Decision
		model bool
	}{
		{"a long span is summarized", at(82_000), spans(8000), goAhead, true},
		{"a short span is folded by rule", at(82_000), spans(7999), goAhead, false},
		{"a manual compaction has no minimum and no cooldown", at(82_000, manual, justSummarized), spans(1), goAhead, true},
		{"in the cooldown, it waits while there is room", at(90_000, justSummarized), spans(50_000), compaction.Deferred, false},
		{"and goes ahead by rule when there is not", at(90_001, justSummarized), spans(50_000), goAhead, false},
		{"a strategy that needs its model waits for it", at(95_000, justSummarized), Trial{WantsModel: true, Span: 50_000}, compaction.Deferred, false},
	} {
		v := Weigh(c.s, c.trial)
		assert.Equal(t, c.want, v.Refusal, c.when)
		assert.Equal(t, c.model, v.UseModel, c.when)
	}
	assert.False(t, Consider(at(120_000, rejected)).UseModel, "a recovery waits for no model")
	assert.False(t, Consider(at(120_000, busy)).UseModel, "an overflow during a run waits for no model")
}

func TestHowFarACompactionGoes(t *testing.T) {
	const fixed = 10_000
	assert.Equal(t, fixed+21_600, at(82_000).Target(fixed), "by default, to the opening and a share of the rest")
	assert.Equal(t, 3500, DefaultTarget(1000, 6000), "to half of what a small window leaves")
	assert.Equal(t, 25_000, at(82_000, func(s *Situation) { s.Policy.Target = 25 }).Target(fixed), "to the target, if one is set")
	assert.Equal(t, fixed+6000, at(30_000, trigger(30)).Target(fixed), "further, under a low trigger")
}

func TestACompactionThatEndsPastTheThresholdCountsAsATrial(t *testing.T) {
	own := at(90_000, func(s *Situation) { s.Threshold = 0.75 })
	assert.Equal(t, []bool{true, false, false}, []bool{own.Exhausted(75_000), own.Exhausted(74_999), at(90_000).Exhausted(75_000)})
}
