package policy

import (
	"fmt"

	"github.com/winnow/winnow/compaction"
)

// Trial is the outcome of a compaction that was rehearsed without a model.
type Trial struct {
	// Changed says that the trial edited the request.
	Changed bool
	// Failed says that the strategy gave a warning.
	Failed bool
	// TooLarge says that the request still does not fit.
	TooLarge bool
	// Freed is the tokens saved. Rewritten is the tokens from the first edit on, which
	// lose their place in the cache. Target is the usage that the trial aimed for.
	Freed, Rewritten, Target int
	// Growth is the tokens that a call has lately added to the history, on average.
	Growth int
	// WantsModel says that the strategy asked for a summarizer and may have one. Span
	// is then the number of tokens that the summary would stand for.
	WantsModel bool
	Span       int
}

// Blind reports whether the strategy can do nothing without its model, so that the
// trial shows nothing about the real outcome.
func (t Trial) Blind() bool { return !t.Changed && t.WantsModel }

// Weigh says whether the compaction that a trial rehearsed should be made, and
// whether it may call a model.
func Weigh(s Situation, t Trial) Verdict {
	switch {
	case !s.Over && !t.Blind() && Worth(s, t) && s.betterLater(t):
		reason := fmt.Sprintf("at %d tokens a call, a deeper compaction later costs less than freeing %d now", t.Growth, t.Freed)
		return Verdict{Refusal: compaction.Skipped, Reason: reason, Remember: true}
	case s.Over || t.Blind() || Worth(s, t):
		return ration(s, t)
	case t.Changed:
		reason := fmt.Sprintf("freeing %d tokens is not worth writing %d to the cache again", max(t.Freed, 0), t.Rewritten)
		return Verdict{Refusal: compaction.Skipped, Reason: reason, Remember: true, Shortfall: s.shortfall(t)}
	case t.Failed:
		return Refuse(compaction.Skipped, "the strategy gave no usable result")
	case s.manual():
		return Refuse(compaction.Skipped, "the strategy has nothing to remove")
	}
	// A strategy that names no threshold may be about to reach its own, so it is asked
	// again at the next call.
	remember := s.Threshold > 0 && s.trigger() == 0 && s.MinGain == nil
	return Verdict{Refusal: compaction.Wait, Reason: "the strategy has nothing to remove", Remember: remember, Shortfall: s.shortfall(t)}
}

// shortfall returns how far a trial was from paying for the cache. It is 0 where the prices do not decide, and
// for a strategy that does not start at the ladder's first rung, which may do more at any usage.
func (s Situation) shortfall(t Trial) int {
	if !s.pricesDecide() {
		return 0
	}
	return s.Cache.shortfall(t.Freed, t.Rewritten, s.Window)
}

// pricesDecide reports whether the strategy climbs the ladder, and the user has left the moment open.
func (s Situation) pricesDecide() bool {
	return s.MinGain == nil && s.trigger() == 0 && s.Threshold == float64(compaction.BudgetReduce.Percent())/100
}

// betterLater reports whether waiting costs less for each call than a compaction that is worth making now.
// What it is compared with is the same compaction a call later or, before the rung at which steps are folded,
// one that reaches the target.
func (s Situation) betterLater(t Trial) bool {
	fold := PercentOf(s.Window, compaction.Microcompact.Percent())
	if !s.pricesDecide() || s.manual() || s.Due != "" || s.cold() || s.late() || t.Growth <= 0 {
		return false
	}
	if s.HarnessShortens {
		return true // It will soon free room and lose the cache by itself.
	}
	now := s.Cache.perCall(s.Used, t.Freed, t.Rewritten, t.Growth)
	if s.Cache.perCall(s.Used+t.Growth, t.Freed+t.Growth, t.Rewritten, t.Growth) < now {
		return true
	}
	return s.Used <= fold && t.Target < fold && s.Cache.perCall(fold, fold-t.Target, min(t.Rewritten, t.Target), t.Growth) < now
}

// late reports whether the usage is past the rung after the fold, beyond which nothing waits.
func (s Situation) late() bool { return Required(s.Used, s.Window) > compaction.Microcompact }

// Worth reports whether a compaction that could wait frees enough to be made.
func Worth(s Situation, t Trial) bool {
	switch {
	case t.Freed <= 0 || t.TooLarge:
		return false
	case s.manual() || s.Due != "" || s.cold():
		return true
	case s.MinGain != nil:
		return float64(t.Freed) >= *s.MinGain*float64(s.Window)
	case s.Used-t.Freed < s.trigger():
		// The user chose this moment by setting a trigger. The test only keeps an opening
		// that is itself near the trigger from causing a compaction at every call. An
		// opening that is past the trigger makes it meaningless, and the prices decide.
		return s.Used-t.Freed <= t.Target || t.Freed >= s.trigger()/5
	case s.pricesDecide() && s.late():
		// The cache will be lost within a few calls in any case, and then more will go with it.
		return t.Freed >= PercentOf(s.Window, 2*leastGain) || s.Cache.pays(t.Freed, t.Rewritten, s.Window)
	}
	return s.Cache.pays(t.Freed, t.Rewritten, s.Window)
}

// ration holds model calls to the minimum span and the cooldown. The compaction goes
// ahead without its model, unless it is better off waiting for it.
func ration(s Situation, t Trial) Verdict {
	var refusal Verdict
	wait := t.Blind()
	switch {
	case !t.WantsModel || s.manual():
	case t.Span < s.minSpan():
		refusal = Refuse(compaction.Wait, "there is too little to summarize")
	case !s.LastSummary.IsZero() && max(s.Now.Sub(s.LastSummary), 0) < s.Policy.Cooldown:
		refusal = Refuse(compaction.Deferred, "the last summary was too recent")
		// A summary later is better than none, for as long as there is room to wait.
		wait = wait || !s.Over && Required(s.Used, s.Window) < compaction.ContextCollapse
	}
	switch {
	case !refusal.Refused():
		return Verdict{Reason: s.purpose(), UseModel: t.WantsModel}
	case wait:
		return refusal
	}
	return Verdict{Reason: s.purpose() + "; no model, as " + refusal.Reason}
}

// minSpan returns the fewest tokens that are worth a model call. In a small window the default would
// never be reached, so it is lowered to the least that a compaction frees there.
func (s Situation) minSpan() int {
	if s.UsualSpan {
		return min(s.Policy.MinSpan, PercentOf(s.Window, leastGain))
	}
	return s.Policy.MinSpan
}
