package compact

import (
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// revivedShare is the percentage of the window that an opening may fill if it is to come back from
// behind a compaction block. A larger one is probably what made the server compact.
const revivedShare = 25

// Live returns the history that the server reads, in the shape that every other edit expects: a
// compaction block is a part of the opening, and nothing dead comes before it. It reports whether
// that differs from the job's messages.
//
// What the block stands for is removed, except for what is always kept. So the opening, the newest
// user message and everything that is pinned move to where the server reads them. The outputs of
// the named tools count as pinned.
func (j Job) Live(pinnedTools []string) ([]llm.Message, bool) {
	b, ok := history.LastBlock(j.Messages)
	if !ok {
		return j.Messages, false
	}
	before, block, after := b.Split(j.Messages)
	if from := b.DeadFrom(j.Messages); from == len(before) && history.OpeningOf(before).Digest == "" {
		// Nothing is dead. A reply that begins with the block must still be a step of its own.
		if m := &j.Messages[b.Message]; m.Role == llm.RoleAssistant && len(m.Parts) > 1 {
			return slices.Concat(before, []llm.Message{block}, after), true
		}
		return j.Messages, false
	}
	item, system := b.IsItem(j.Messages), before[:min(history.SystemLen(before), b.DeadFrom(j.Messages))]
	dead, d := takeDigest(history.WithoutBlocks(before[len(system):]))
	if !item {
		dead = j.thinDead(dead, after)
	}
	rest := j.dropDead(dead, after, d, pinnedTools)
	if !item {
		return slices.Concat(system, []llm.Message{block}, rest), true
	}
	// OpenAI's own compacted histories have the user's messages first, and then the item.
	o := history.OpeningOf(rest)
	opening, _ := takeDigest(rest[:o.Opening])
	opening = append(slices.DeleteFunc(opening, isFiller), block)
	if o.Digest != "" {
		opening = append(opening, history.Say(llm.RoleUser, o.Digest))
	}
	return slices.Concat(system, opening, rest[o.Opening:]), true
}

// takeDigest returns messages without their digest, and that digest without what the server's
// summary now stands for.
func takeDigest(messages []llm.Message) ([]llm.Message, digest.Digest) {
	was := digest.Parse(history.OpeningOf(messages).Digest)
	kept := slices.DeleteFunc(was.Story, func(e digest.Entry) bool { return !e.Pinned && !e.Latest })
	return slices.Clone(history.WithDigest(messages, "")),
		digest.Digest{Steps: was.Steps, Carried: was.Carried, MovedOn: was.MovedOn, BareLoop: was.BareLoop, Notes: was.Notes, Story: kept}
}

// isFiller reports whether m is only the text that stands in a message with no content left.
func isFiller(m llm.Message) bool {
	return len(m.Parts) == 1 && m.Parts[0].Text == history.StepsRemoved
}

// thinDead removes, from the messages before one of Anthropic's blocks, what must not come back even
// though a compaction would usually keep it. It modifies dead.
func (j Job) thinDead(dead, live []llm.Message) []llm.Message {
	// A system message stops applying once it is summarised, and the block has its changes of tools.
	dead = slices.DeleteFunc(dead, func(m llm.Message) bool { return m.Role == llm.RoleSystem && !history.HasPin(&m) })

	// A server that runs tools may compact in the middle of a reply. Of the earlier half, only what
	// is pinned or is answered later stays.
	awaited := history.ServerParts(live)
	for i := len(dead) - 1; i >= 0 && dead[i].Role == llm.RoleAssistant; i-- {
		m := &dead[i]
		m.Parts = slices.DeleteFunc(m.Parts, func(p llm.Part) bool {
			return !m.Pinned && !p.Pinned && p.Kind != llm.KindCall && awaited[p.ID] == 0
		})
		if len(m.Parts) == 0 {
			dead = slices.Delete(dead, i, i+1)
		}
	}

	first := history.OpeningOf(dead).First
	if j.Meter.Messages(dead[:first]...) <= j.Window/100*revivedShare {
		return dead
	}
	return append(slices.DeleteFunc(slices.Clone(dead[:first]), func(m llm.Message) bool { return !history.HasPin(&m) }), dead[first:]...)
}

// dropDead joins the two sides of a block, with d as their digest, and drops the steps of the first.
func (j Job) dropDead(dead, live []llm.Message, d digest.Digest, pinnedTools []string) []llm.Message {
	// Both sides must keep their own shape. So the first needs a user message for the digest to go
	// in, and a user's message that starts the second needs a reply before it.
	if at := slices.IndexFunc(dead, func(m llm.Message) bool { return m.Role != llm.RoleSystem }); at < 0 || dead[at].Role != llm.RoleUser {
		dead = slices.Insert(dead, 0, history.Say(llm.RoleUser, history.StepsRemoved))
	}
	dead = history.WithDigest(dead, d.String())
	if len(live) > 0 && live[0].Role != llm.RoleAssistant && dead[len(dead)-1].Role != llm.RoleAssistant && !answersEarlierCall(live) {
		live = slices.Insert(live, 0, history.Say(llm.RoleAssistant, history.StepsRemoved))
	}
	j.Messages = slices.Concat(dead, live)
	history.MarkOutputs(j.Messages)
	history.PinOutputs(j.Messages, pinnedTools)
	o := history.OutlineOf(j.Messages)
	dropped := make([]bool, len(o.Steps))
	for i, s := range o.Steps {
		dropped[i] = s.End <= len(dead)
	}
	j.hold(o, dropped, false)
	return j.remove(o, dropped, 0)
}

// answersEarlierCall reports whether messages have a result before their first reply.
func answersEarlierCall(messages []llm.Message) bool {
	return history.AnyHas(messages[:history.StepAt(messages, 0).End], llm.KindResult)
}
