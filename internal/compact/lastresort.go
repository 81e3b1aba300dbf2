package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

// userShare is the percentage of the window that the user's older messages get when the
// last resort drops their steps.
const userShare = 15

func (j Job) userRoom() int { return policy.PercentOf(j.Window, userShare) }

// LastResort makes the messages fit the window, and gives up the least valuable thing
// first. If nothing is enough, it returns them as small as it can make them.
func (j Job) LastResort() []llm.Message {
	given := j.Used()
	if j = j.With(j.dropOldest()); j.Fits() {
		return j.Messages
	}
	if j = j.With(j.thinRuns()); j.Fits() {
		return j.Messages
	}
	j = j.With(j.thinHeldSteps())
	smallest := j
	for _, r := range j.remedies() {
		try := r.apply(j)
		if try.Fits() {
			return try.Messages
		}
		if try.Used() < smallest.Used() {
			smallest = try
		}
	}
	// What was cut may have set other steps free. So may giving up the start of the turn.
	if smallest.Used() < given || j.TurnStarts.In(smallest.Messages) {
		smallest.TurnStarts = nil
		return smallest.LastResort()
	}
	return smallest.Messages
}

// remedy is a choice of what to give up once no more steps can go.
type remedy struct {
	// bare lets the digest lose its summary and the user's older messages.
	bare bool
	// cutOutputs cuts the outputs of the newest step, and fold removes that step.
	cutOutputs, fold bool
	// cutUser cuts the user's messages, the newest among them.
	cutUser bool
}

// remedies lists the remedies to try, the least harmful first.
func (j Job) remedies() []remedy {
	var reply, outputs, user int
	if o := history.OutlineOf(j.Messages); len(o.Steps) > 0 {
		s := o.Steps[len(o.Steps)-1]
		reply = j.Meter.Messages(j.Messages[s.Start:s.Reply]...)
	}
	j.eachNewest(true, false, func(_ llm.Part, p *llm.Part) { outputs += j.Meter.Part(*p) })
	j.eachNewest(false, true, func(_ llm.Part, p *llm.Part) { user += j.Meter.Part(*p) })

	remedies := []remedy{{}}
	// The user's older words give way to the newest step, unless that step alone is over
	// half the window. A part of so large a step is worth less than they are.
	if reply+outputs <= j.Window/2 {
		remedies = append(remedies, remedy{bare: true})
	}
	for _, bare := range []bool{false, true} {
		remedies = append(remedies, remedy{bare: bare, cutOutputs: true})
		if reply > user {
			remedies = append(remedies, remedy{bare: bare, fold: true})
		}
		remedies = append(remedies, remedy{bare: bare, cutOutputs: true, cutUser: true}, remedy{bare: bare, fold: true, cutUser: true})
	}
	return remedies
}

func (r remedy) apply(j Job) Job {
	if r.fold {
		j = j.With(j.foldNewest(r.bare))
	}
	if r.cutOutputs || r.cutUser {
		j = j.With(j.cutNewest(r))
	}
	return j.With(j.shrinkDigest(r.bare))
}

// dropOldest drops as few steps as it takes to meet the target, or all that can go.
func (j Job) dropOldest() []llm.Message {
	o := history.OutlineOf(j.Messages)
	n, used := 0, j.Used()
	for {
		for ; n < len(o.Steps)-1 && used > j.Target; n++ {
			used -= j.Meter.Messages(j.Messages[o.Steps[n].Start:o.Steps[n].End]...)
		}
		messages, _ := j.Drop(j.userRoom(), func(step int) bool { return step < n })
		// Some steps had to stay, and the others left something behind, so count again.
		if used = j.With(messages).Used(); used <= j.Target || n >= len(o.Steps)-1 {
			return messages
		}
		used += (used - j.Target) / 2
	}
}

// thinHeldSteps drops the older steps that Drop kept only out of leniency. From the
// steps that must stay, it then takes all that it can.
func (j Job) thinHeldSteps() []llm.Message {
	o := history.OutlineOf(j.Messages)
	dropped := make([]bool, len(o.Steps))
	newest := o.NewestUser(j.Messages)
	for i := range len(o.Steps) - 1 {
		// The images of the newest user message have no place but their step.
		dropped[i] = !o.Steps[i].Holds(newest) || quotable(&j.Messages[newest])
	}
	j.hold(o, dropped, false)
	messages := history.Clone(j.remove(o, dropped, j.userRoom()))
	o = history.OutlineOf(messages)
	older := o.Steps[:max(len(o.Steps)-1, 0)]
	for _, s := range older {
		for _, out := range s.Outputs {
			if m := messages[out.Message]; !m.Pinned && !m.Parts[out.Part].Pinned {
				m.Parts[out.Part] = j.stub(out.Call, m.Parts[out.Part], 0)
			}
		}
	}
	if len(older) == 0 || j.With(messages).Fits() {
		return messages
	}
	out := slices.Clone(messages[:o.First])
	for _, s := range older {
		step := messages[s.Start:s.End]
		if less := j.stripStep(step); j.Meter.Messages(less...) < j.Meter.Messages(step...) {
			step = less
		}
		out = append(out, step...)
	}
	return append(out, messages[o.Steps[len(older)].Start:]...)
}

// shrinkDigest takes from the digest as little as makes the messages fit. If bare is
// set, the system messages that were carried over go first.
func (j Job) shrinkDigest(bare bool) []llm.Message {
	o := history.OpeningOf(j.Messages)
	if j.Fits() || o.Digest == "" {
		return j.Messages
	}
	d := digest.Parse(o.Digest)
	if bare {
		system := j.carry(j.Messages[o.Opening:o.First], 0)
		d.Carried = len(system)
		j = j.With(slices.Concat(j.Messages[:o.Opening], system, j.Messages[o.First:]))
	}
	const rounding = 8 // tokens
	room := j.Window - j.Used() + j.Meter.Text(o.Digest) - rounding
	return history.WithDigest(j.Messages, d.Shrink(room, bare, j.Meter.Text).String())
}
