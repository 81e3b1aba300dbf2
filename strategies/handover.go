package strategies

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
)

const (
	// userShare is the most of the digest, in percent, that the user's older messages take.
	userShare = 70
	// inventoryShare is the percentage of a large digest that is held back for files and commands. What
	// they do not need goes to the story. In a small digest the story comes first, and they get down to
	// leastInventory.
	inventoryShare, leastInventory = 48, 25
	// storyFirst is the tokens of a digest in which the story comes first.
	storyFirst = 2800
)

// draftDigest returns the digest with the folded steps added to its story. Nothing has faded yet.
func (l *ladder) draftDigest() digest.Digest {
	// Drop has already updated the counts, and has added the user's words to the story. Here the
	// story is told again, this time with what the agent said and did.
	d, was := digest.Parse(l.outline.Digest), digest.Parse(l.given.Outline.Digest)
	d.Steps, d.Recall = was.Steps+len(l.all)-len(l.live), l.RecallTool
	d.Story = l.given.Continue(was.Story, l.toTell())
	if l.Fleeting {
		d = story.WithoutLongOutputs(d)
	}
	return d
}

// toTell returns the test for the steps that the story gains. A held step is told in its place once a later one is
// folded, and not again when it goes. Otherwise what was said in it would pass for newer than its correction.
func (l *ladder) toTell() func(step int) bool {
	told, lastFolded := 0, -1
	for i, r := range l.all {
		if r.folded {
			lastFolded = i
		}
	}
	// Held steps stand first, whole. A gap in the numbers of the messages shows that steps after them have gone.
	for i := 1; i < len(l.all) && l.given.Outline.Digest != "" && l.all[i-1].couldBeHeld(); i++ {
		const leastStep = 2 // messages
		if before := l.all[i-1].messages; l.all[i].messages[0].From.Message-before[len(before)-1].From.Message > leastStep && before[len(before)-1].From.Message > 0 {
			told = i
		}
	}
	return func(step int) bool {
		return step >= told && (l.all[step].folded || l.all[step].held && step < lastFolded)
	}
}

// fitDigest fades a draft to the room that it has, adds the inventory, and puts the result in place.
func (l *ladder) fitDigest(d digest.Digest) {
	room, limit := l.digestRoom(d)
	d.Story = story.TrimUsers(d.Story, room*userShare/100, l.Meter.Text, func(text string) string { return l.cite(winnow.Part{Text: text}) })
	inv := l.inventory(d)
	fader := story.NewFader(d.Story, l.keepsTodos(), l.Meter.Text)
	d.Story, d.Sources = nil, nil
	// The frame and the headings are paid for even if there is nothing else yet.
	const framing = 80
	core := max(l.Meter.Text(d.String())+framing/4, framing)
	fade := func(reserve int) { d.Story = fader.To(room-core-reserve, limit-core) }
	if inv.Empty() {
		fade(0)
	} else {
		reserve := max((room-core-storyFirst)*inventoryShare, (room-core)*leastInventory) / 100
		fade(reserve)
		told := l.Meter.Text(d.String())
		// However much the story takes, the files being worked on get a little if the window allows.
		d.Sources = inv.Choose(d, max(room-told, min(room/5, (limit-told)/8), 0))
		if spent := l.Meter.Text(d.String()) - told; spent < reserve*3/4 {
			fade(spent)
		}
	}
	l.replace(winnow.WithDigest(l.Messages, d.String()))
}

// digestRoom returns the tokens that the digest should take, and the most that it may.
func (l *ladder) digestRoom(d digest.Digest) (room, limit int) {
	const margin = 2 // percent of the window
	now := l.Meter.Text(l.outline.Digest)
	rest := l.used() - now
	limit = l.Budget.Window*(100-margin)/100 - rest
	// The digest gets what the steps leave of the target. What it loses is lost for good, so large steps take
	// none of its own room, or only a little if someone chose the target. It also never grows by as much as
	// the stages freed.
	least := l.leastRoom()
	if l.elastic {
		least = l.room + l.inForce(d)
	}
	room = min(max(least, l.Target-rest), mostDigest, l.Meter.Text(l.given.Outline.Digest)+l.removed*9/10)
	if limit > l.room/4 {
		room = min(room, limit)
	}
	return room, min(limit, max(room, l.Budget.Window/2))
}

// inForce returns the tokens that the digest gets beyond its room for the long texts that it must hold whole.
// Otherwise one skill would push out all that the story tells.
func (l *ladder) inForce(d digest.Digest) (tokens int) {
	for _, e := range d.Story {
		if e.Whole || e.Latest {
			tokens += l.Meter.Text(e.Text)
		}
	}
	return min(max(tokens-l.room/10, 0), l.room/2)
}

// cite returns the reference of a part, if anyone could follow it.
func (l *ladder) cite(p winnow.Part) string {
	if !l.cites() {
		return ""
	}
	return l.Keep(p)
}

// keepsTodos reports whether a step that stays has a list of things to do.
func (l *ladder) keepsTodos() bool {
	return slices.ContainsFunc(l.live, func(r *record) bool {
		return slices.ContainsFunc(r.outputs, func(e exchange) bool { return tooluse.KeepsTodos(e.call.Name) })
	})
}

// inventory gathers the files and commands of the digest so far and of every step.
func (l *ladder) inventory(d digest.Digest) *story.Inventory {
	inv := story.NewInventory(d, l.Meter.Text)
	for _, r := range l.all {
		inv.Add(l.inventoryStep(r))
	}
	inv.Hint(l.Hint)
	for _, m := range winnow.WithDigest(l.Messages, "") {
		for _, p := range m.Parts {
			if p.Kind != winnow.KindReasoning {
				inv.Visible(p)
			}
		}
	}
	return inv
}

func (l *ladder) inventoryStep(r *record) story.Step {
	s := story.Step{Number: r.number, Gone: r.folded}
	for _, m := range r.messages {
		for _, p := range m.Parts {
			if !m.IsOutput(p) && !m.Nudge && m.Role != winnow.RoleSystem && (p.Kind == winnow.KindText || p.Kind == winnow.KindReasoning) {
				s.Prose = append(s.Prose, p.Text)
			}
		}
	}
	for _, e := range r.outputs {
		x := story.Exchange{Tool: e.call.Name, Arguments: e.call.Text, Files: e.files, Failed: e.output.Error}
		if x.Gone = r.folded || e.cut; !l.Fleeting && (x.Gone || len(e.files) > 0) {
			x.Output = l.Original(e.output)
		}
		if x.Gone && l.RecallTool != "" {
			if ref := l.Keep(e.output); ref != "" {
				x.Mark = "ref " + ref
			}
		}
		s.Exchanges = append(s.Exchanges, x)
	}
	return s
}
