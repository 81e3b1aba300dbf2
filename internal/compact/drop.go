package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/llm"
)

// Drop removes the steps for which drop is true, unless they must stay, and reports
// which went. The user's older messages from those steps get room tokens of the digest.
func (j Job) Drop(room int, drop func(step int) bool) (messages []llm.Message, dropped []bool) {
	o := history.OutlineOf(j.Messages)
	dropped = make([]bool, len(o.Steps))
	for i := range len(o.Steps) - 1 {
		dropped[i] = drop != nil && drop(i)
	}
	j.hold(o, dropped, true)
	return j.remove(o, dropped, room), dropped
}

// remove takes out the dropped steps. It moves their system messages to the end of the
// opening, and the user's messages into the digest.
func (j Job) remove(o history.Outline, dropped []bool, room int) []llm.Message {
	if !slices.Contains(dropped, true) {
		return j.Messages
	}
	d := digest.Parse(o.Digest)
	d.Latest = ""
	newest := o.NewestUser(j.Messages)
	d.Story = j.teller(o).Continue(d.Story, func(step int) bool { return dropped[step] })
	d.Story = story.TrimUsers(d.Story, room, j.Meter.Text, j.cite)
	for at := o.First; at < len(j.Messages) && !d.MovedOn; at++ {
		d.MovedOn = history.InputAt(j.Messages, at)
	}
	d.BareLoop = history.RunsBareLoop(j.Messages)
	ahead := d.Ahead
	var trigger []llm.Message
	system := slices.Clone(j.Messages[o.Opening:o.First])
	var kept []llm.Message
	for i, s := range o.Steps {
		if !dropped[i] {
			kept = append(kept, j.Messages[s.Start:s.End]...)
			continue
		}
		if d.Steps++; i < ahead {
			d.Ahead--
		}
		for _, m := range j.Messages[s.Reply:s.End] {
			switch {
			case history.IsTrigger(&m):
				if s.End == len(j.Messages) {
					trigger = []llm.Message{m} // It must go on ending the request.
				}
			case m.Role == llm.RoleSystem && (!m.Nudge || history.HasPin(&m)):
				system = append(system, m)
			}
		}
	}
	system = j.carry(system, policy.PercentOf(j.Window, carriedShare))
	d.Carried, d.Recall = len(system), j.RecallTool
	opening := history.WithDigest(j.Messages[:o.Opening], d.String())
	if len(kept) > 0 && o.Host < 0 && !o.Resumed && len(opening) == o.Opening && newest >= 0 {
		// If the opening had no user message, the user's next one would pass for the first.
		opening = append(slices.Clip(opening), history.Say(llm.RoleUser, history.StepsRemoved))
	}
	if len(kept) == 0 && len(system) > 0 {
		// A system message must be followed by a reply, and the user may write next.
		note := history.Say(llm.RoleUser, history.StepsRemoved)
		note.ToolOutput = true
		kept = []llm.Message{history.Say(llm.RoleAssistant, history.StepsRemoved), note}
	}
	return slices.Concat(opening, system, kept, trigger)
}

// teller returns a teller of the user's words alone.
func (j Job) teller(o history.Outline) *story.Teller {
	original := func(p llm.Part) string {
		text, _ := j.Archive.Original(p)
		return text
	}
	return &story.Teller{Messages: j.Messages, Outline: o, Original: original, Keep: j.Archive.KeepPart, Cite: j.RecallTool != ""}
}

// cite returns the reference of a text that the digest shortens, or "" if no tool could read it.
func (j Job) cite(text string) string {
	if j.RecallTool == "" {
		return ""
	}
	return j.Archive.Keep(text)
}
