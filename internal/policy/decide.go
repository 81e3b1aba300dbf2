package policy

import (
	"cmp"
	"math"
	"time"

	"github.com/winnow/winnow/compaction"
)

// Situation is all that is known of a call before any compaction is tried.
type Situation struct {
	// Policy has its defaults filled in.
	Policy compaction.Policy
	// UsualSpan says that nobody has chosen the policy's MinSpan.
	UsualSpan bool
	// Threshold is the lowest ratio at which the strategy acts. It is infinite for a
	// strategy that never does, and zero for one that does not say.
	Threshold float64
	Cache     Cache
	// MinGain, if set, is the share of the window that a compaction must free. It
	// replaces the reckoning from the cache's prices.
	MinGain *float64

	// Asked is why the caller demands a compaction in this call, if it does. Due is
	// a demand that an earlier command or change of settings has left in the state.
	Asked, Due compaction.Origin

	// Used and Window are in tokens. The window is what the reserve leaves.
	Used, Window int
	// Recalled is the part of Used that automatic recall has attached.
	Recalled int
	// Over says that the request is past a limit on tokens, bytes or images.
	Over bool

	// Busy says that a compaction is being prepared in the background.
	Busy bool
	// NothingNew says that no message has been added since the last compaction.
	NothingNew bool
	// Edited says that this call has changed the request already, and lost the cache.
	Edited bool
	// HarnessShortens says that the harness has a habit of shortening old outputs itself.
	HarnessShortens bool
	// SkippedAt is the usage at which a trial was last found not worth making, or 0. Shortfall is how many
	// more tokens that trial would have had to free.
	SkippedAt, Shortfall int

	// LastRequest and LastSummary are zero if there has been none.
	Now, LastRequest, LastSummary time.Time
}

// Verdict is the answer to one step of deciding.
type Verdict struct {
	// Refusal is the decision to report if there is no compaction now. It is empty
	// if nothing stands in the way.
	Refusal compaction.Decision
	// Reason explains the refusal, or else says what the compaction is for.
	Reason string
	// Remember asks the engine to note the usage and the Shortfall, so that the trial is not made again
	// until it could come out differently.
	Remember  bool
	Shortfall int
	// UseModel allows the compaction to call a summarizer.
	UseModel bool
}

// Refused reports whether there is to be no compaction now.
func (v Verdict) Refused() bool { return v.Refusal != "" }

// Refuse returns the verdict that there is no compaction now.
func Refuse(d compaction.Decision, reason string) Verdict { return Verdict{Refusal: d, Reason: reason} }

// InBackground is the reason for waiting on a run in progress.
const InBackground = "a compaction is being prepared in the background"

// Origin returns what a compaction now would be for.
func (s Situation) Origin() compaction.Origin {
	switch {
	case s.Asked != "":
		return s.Asked
	case s.Due == compaction.FromManual:
		return compaction.FromManual
	case s.Over:
		return compaction.FromOverflow
	}
	return compaction.FromThreshold
}

func (s Situation) manual() bool { return s.Origin() == compaction.FromManual }

// purpose puts the origin in words.
func (s Situation) purpose() string {
	switch origin := s.Origin(); {
	case origin == compaction.FromRecovery:
		return "the provider refused the request"
	case origin == compaction.FromManual:
		return "asked for"
	case origin == compaction.FromOverflow:
		return "over the limit"
	case s.trigger() > 0:
		return "reached the trigger"
	}
	return "past the strategy's threshold"
}

// trigger returns the policy's trigger in tokens, or 0 if it has none.
func (s Situation) trigger() int { return s.Policy.Trigger.In(s.Window) }

// cold reports whether an edit now would forfeit no cache.
func (s Situation) cold() bool { return s.Edited || s.Cache.expired(s.LastRequest, s.Now) }

// Consider says whether a compaction is worth a trial.
func Consider(s Situation) Verdict {
	switch {
	case math.IsInf(s.Threshold, 1):
		return Refuse(compaction.Off, "the strategy never compacts")
	case s.manual():
	case s.Policy.Mode == compaction.ModeOff:
		return Refuse(compaction.Off, "compaction is off")
	case s.Over:
	case s.Asked == compaction.FromRecovery:
		return Refuse(compaction.Wait, "the request fits")
	case s.Used < s.trigger():
		return Refuse(compaction.Wait, "below the trigger")
	case s.trigger() == 0 && (compaction.Budget{Used: s.Used - s.Recalled, Window: s.Window}).Ratio() < s.Threshold && !s.crowded():
		return Refuse(compaction.Wait, "below the strategy's threshold")
	case s.Busy:
		return Refuse(compaction.Deferred, InBackground)
	case s.Due != "" || s.Edited:
	case s.NothingNew:
		return Refuse(compaction.Wait, "nothing new since the last compaction")
	case s.triedLately() && !s.cold():
		return Refuse(compaction.Skipped, "little has changed since a pass freed too little")
	}
	// A recovery must be quick, and a run in the background has the model already.
	return Verdict{Reason: s.purpose(), UseModel: s.manual() || s.Asked != compaction.FromRecovery && !s.Busy}
}

// retryGrowth is the least percentage of the window by which the usage must grow, within
// one rung, before a trial that was not worth making is repeated.
const retryGrowth = 4

// triedLately reports whether another trial would come to the same as the last. The same stages can hardly
// free more than they did then, plus all that has been added since.
func (s Situation) triedLately() bool {
	growth := s.Used - s.SkippedAt
	return s.SkippedAt > 0 && growth >= 0 && growth < max(PercentOf(s.Window, retryGrowth), s.Shortfall) &&
		(s.ownThreshold() || Required(s.Used, s.Window) == Required(s.SkippedAt, s.Window))
}

// ownThreshold reports whether the strategy acts from a threshold above the ladder's first rung, and so does not go by rungs.
func (s Situation) ownThreshold() bool {
	return s.MinGain == nil && s.trigger() == 0 && s.Threshold > float64(compaction.BudgetReduce.Percent())/100
}

// Exhausted reports whether a compaction left the usage where the strategy would be asked again at the next call.
// It has just done all that it can, so the compaction counts as a trial that was not worth making.
func (s Situation) Exhausted(after int) bool {
	return s.ownThreshold() && (compaction.Budget{Used: after, Window: s.Window}).Ratio() >= s.Threshold
}

// Forced reports whether the strategy must meet the target whatever its own
// thresholds say. A request that is over only in bytes or images is not forced,
// because it has not reached the trigger.
func (s Situation) Forced() bool {
	// Dropping only the attachments would leave so little room that they would soon be dropped again.
	crowded := s.crowded() && Required(s.Used-s.Recalled, s.Window) >= compaction.BudgetReduce
	return crowded || s.manual() || s.trigger() > 0 && s.Used >= min(s.trigger(), s.Window)
}

// crowded reports whether attachments have taken the usage to where steps would be folded.
func (s Situation) crowded() bool {
	return s.Recalled > 0 && s.trigger() == 0 && Required(s.Used, s.Window) >= compaction.Microcompact
}

// DropsAttachments reports whether the attachments are to go even if the strategy changes nothing. They go
// with any change that it does make.
func (s Situation) DropsAttachments() bool {
	return s.Recalled > 0 && (s.Over || s.Forced() || s.crowded())
}

// Target returns the usage to come back to. Fixed is the number of tokens that no
// compaction can free.
func (s Situation) Target(fixed int) int {
	target := cmp.Or(PercentOf(s.Window, s.Policy.Target), DefaultTarget(fixed, s.Window))
	trigger := min(s.trigger(), s.Window)
	if trigger == 0 || s.Policy.Target > 0 && target < trigger {
		return target
	}
	// A low trigger would be reached again at once. The target is therefore that of a window
	// in which the ladder would fold at the trigger.
	return min(target, DefaultTarget(fixed, fixed+max(trigger-fixed, 0)/compaction.Microcompact.Percent()*100))
}

// StaysDue reports whether a demand in the state outlives a refusal. It does if the
// compaction was merely put off, or if the call was a recovery and never considered it.
func (s Situation) StaysDue(v Verdict) bool {
	return s.Asked == compaction.FromRecovery || v.Refusal == compaction.Deferred || v.Refusal == compaction.WouldCompact
}

// OnlyObserves reports whether a compaction that is worth making is only to be reported.
func (s Situation) OnlyObserves() bool { return s.Policy.Mode == compaction.ModeObserve && !s.manual() }
