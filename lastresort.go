package winnow

import (
	"slices"

	"github.com/winnow/winnow/internal/digest"
)

// userShare is the percentage of the window for the user's older messages when
// the last resort drops their steps.
const userShare = 15

// lastResort makes messages fit the window with no model, giving up the least
// valuable thing first. If nothing is enough it returns them as small as it can.
func (r Request) lastResort() []Message {
	given := r.used()
	if r = r.with(r.dropOldest()); r.fits() {
		return r.Messages
	}
	r = r.with(r.release())
	smallest := r
	for _, m := range r.remedies() {
		try := m.apply(r)
		if try.fits() {
			return try.Messages
		}
		if try.used() < smallest.used() {
			smallest = try
		}
	}
	// What was cut may have set other steps free. So may giving up the start of the turn.
	again := smallest.used() < given
	smallest.Messages = slices.Clone(smallest.Messages)
	for i := range smallest.Messages {
		m := &smallest.Messages[i]
		again, m.opensTurn = again || m.opensTurn, false
	}
	if again {
		return smallest.lastResort()
	}
	return smallest.Messages
}

func (r Request) fits() bool { return r.used() <= r.Budget.Window }

// remedy is what to give up once no more steps can go.
type remedy struct {
	// bare lets the digest lose its summary and the user's older messages.
	bare bool
	// outputs cuts those of the newest step, and fold removes that step.
	outputs, fold bool
	// user cuts the user's messages, the newest among them.
	user bool
}

// remedies lists them from the least harmful.
func (r Request) remedies() []remedy {
	var reply, outputs, user int
	if o := OutlineOf(r.Messages); len(o.Steps) > 0 {
		s := o.Steps[len(o.Steps)-1]
		reply = r.Meter.Messages(r.Messages[s.Start:s.Reply]...)
	}
	r.eachNewest(true, false, func(p *Part) { outputs += r.Meter.Part(*p) })
	r.eachNewest(false, true, func(p *Part) { user += r.Meter.Part(*p) })

	remedies := []remedy{{}}
	// The user's older words give way to the newest step, unless that alone is
	// over half the window: then a part of it is worth less than they are.
	if reply+outputs <= r.Budget.Window/2 {
		remedies = append(remedies, remedy{bare: true})
	}
	for _, bare := range []bool{false, true} {
		remedies = append(remedies, remedy{bare: bare, outputs: true})
		if reply > user {
			remedies = append(remedies, remedy{bare: bare, fold: true})
		}
		remedies = append(remedies, remedy{bare: bare, outputs: true, user: true}, remedy{bare: bare, fold: true, user: true})
	}
	return remedies
}

func (m remedy) apply(r Request) Request {
	if m.fold {
		r = r.with(r.foldNewest(m.bare))
	}
	if m.outputs || m.user {
		r = r.with(r.cutNewest(m.outputs, m.user, m.bare))
	}
	return r.with(r.shrinkDigest(m.bare))
}

// dropOldest drops as few steps as meets the target, or all that can go.
func (r Request) dropOldest() []Message {
	o := OutlineOf(r.Messages)
	room := percentOf(r.Budget.Window, userShare)
	n, used := 0, r.used()
	for {
		for ; n < len(o.Steps)-1 && used > r.Target; n++ {
			used -= r.Meter.Messages(r.Messages[o.Steps[n].Start:o.Steps[n].End]...)
		}
		messages, _ := r.Drop(room, func(step int) bool { return step < n })
		// What the steps leave behind, and the steps that stay, count again.
		if used = r.with(messages).used(); used <= r.Target || n >= len(o.Steps)-1 {
			return messages
		}
		used += (used - r.Target) / 2
	}
}

// release drops the older steps that had only better stay, and takes all that it
// can out of those that must.
func (r Request) release() []Message {
	o := OutlineOf(r.Messages)
	dropped := make([]bool, len(o.Steps))
	at := newestUser(r.Messages, o)
	for i := range len(o.Steps) - 1 {
		// The step of the newest user message holds its images.
		dropped[i] = at < o.Steps[i].Start || at >= o.Steps[i].End || r.Messages[at].quotable()
	}
	hold(r.Messages, o, dropped, false)
	messages := clone(r.remove(o, dropped, percentOf(r.Budget.Window, userShare)))
	o = OutlineOf(messages)
	for _, s := range o.Steps[:max(len(o.Steps)-1, 0)] {
		for _, out := range s.Outputs {
			if m := messages[out.Message]; !m.Pinned && !m.Parts[out.Part].Pinned {
				m.Parts[out.Part] = r.shorten(m.Parts[out.Part], 0)
			}
		}
	}
	if len(o.Steps) < 2 || r.with(messages).fits() {
		return messages
	}
	out := slices.Clone(messages[:o.first])
	for _, s := range o.Steps[:len(o.Steps)-1] {
		step := messages[s.Start:s.End]
		if less := hollow(step); r.Meter.Messages(less...) < r.Meter.Messages(step...) {
			step = less
		}
		out = append(out, step...)
	}
	return append(out, messages[o.Steps[len(o.Steps)-1].Start:]...)
}

// shrinkDigest takes from the digest as little as makes the messages fit. If
// bare, the system messages that were carried over go first.
func (r Request) shrinkDigest(bare bool) []Message {
	o := openingOf(r.Messages)
	if r.fits() || o.Digest == "" {
		return r.Messages
	}
	d := digest.Parse(o.Digest)
	if bare {
		system := r.carry(r.Messages[o.Opening:o.first], 0)
		d.Carried = len(system)
		r = r.with(slices.Concat(r.Messages[:o.Opening], system, r.Messages[o.first:]))
	}
	const slack = 8 // tokens, for rounding
	room := r.Budget.Window - r.used() + r.Meter.Text(o.Digest) - slack
	return WithDigest(r.Messages, d.Shrink(room, bare, r.Meter.Text).String())
}
