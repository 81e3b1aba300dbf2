package history

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// orphanBytes bounds a result without a call in the opening, where it stays for good.
const orphanBytes = 2000

// Repaired is a history that a provider accepts.
type Repaired struct {
	// Messages is the very slice that was given if there are no notes.
	Messages []llm.Message
	Notes    []RepairNote
	// Linked says that some result stands in a later step than its call, or may yet do so.
	Linked bool
}

// RepairNote describes one repair. Message is an index into the history that was given.
type RepairNote struct {
	Message int
	// Fault says what was wrong. Remedy says what was done, unless Fault does.
	Fault, Remedy string
}

// String describes the fault and its remedy.
func (n RepairNote) String() string {
	if n.Remedy == "" {
		return n.Fault
	}
	return n.Fault + "; " + n.Remedy
}

// Repair returns messages, repaired to follow the rules. It mends what a provider would refuse: a call
// without a result, a result without a call, a doubled result, or empty content. It leaves alone what is
// merely odd. A repair depends on the messages alone, so each request is mended as the one before it was.
func Repair(messages []llm.Message, rules provider.Rules) Repaired {
	r := Repaired{Messages: messages}
	if !rules.EmptyMessages {
		r.fillBlanks(rules)
	}
	messages = r.Messages
	pairs := Pair(messages, rules)
	r.Linked = len(pairs.Links) > 0 || pairs.Waiting
	if !slices.ContainsFunc(pairs.Steps, func(s PairedStep) bool { return s.Broken() }) {
		return r
	}
	// With no provider to go by, the history itself shows where results belong.
	fromUser := rules.ResultsFromUser || rules.Name == "" && slices.ContainsFunc(messages, func(m llm.Message) bool {
		return m.Role == llm.RoleUser && Has(&m, llm.KindResult)
	})
	r.Messages = make([]llm.Message, 0, len(messages)+1)
	for _, s := range pairs.Steps {
		if !s.Broken() {
			r.Messages = append(r.Messages, messages[s.Start:s.End]...)
			continue
		}
		r.Messages = append(r.Messages, messages[s.Start:s.Reply]...)
		r.mendStep(messages, s, fromUser, rules.Alternates)
	}
	return r
}

func (r *Repaired) note(message int, fault, remedy string) {
	r.Notes = append(r.Notes, RepairNote{message, fault, remedy})
}

// fillBlanks takes out blank text. A message that is left with nothing gets a
// placeholder, because removing it could join two replies.
func (r *Repaired) fillBlanks(rules provider.Rules) {
	given := r.Messages
	for i := range given {
		m := &given[i]
		hasBlank := !rules.BlankText && slices.ContainsFunc(m.Parts, IsBlank)
		prefill := i == len(given)-1 && m.Role == llm.RoleAssistant
		if !hasBlank && len(m.Parts) > 0 || prefill || m.Role == llm.RoleSystem {
			continue
		}
		if len(r.Notes) == 0 {
			r.Messages = slices.Clone(given)
		}
		r.note(i, "empty content removed", "")
		parts := slices.DeleteFunc(slices.Clone(m.Parts), IsBlank)
		if len(parts) == 0 {
			parts = []llm.Part{Text(Empty)}
		}
		r.Messages[i].Parts = parts
	}
}

// mendStep appends what follows a reply: one result for each call, and then the rest.
func (r *Repaired) mendStep(messages []llm.Message, s PairedStep, fromUser, alternates bool) {
	var answers, rest []llm.Message
	if s.Misplaced {
		r.note(s.Reply, "results moved up to follow their calls", "")
	}
	for i := s.Reply; i < s.End; i++ {
		results, others := messages[i], messages[i]
		results.Parts, others.Parts = nil, nil
		for j := range messages[i].Parts {
			switch p := &messages[i].Parts[j]; {
			case p.Kind != llm.KindResult:
				others.Parts = append(others.Parts, *p)
			case s.Faults[p] == Doubled:
				r.note(i, fmt.Sprintf("call %q has two results", p.ID), "the later one is kept")
			case s.Faults[p] == Orphaned:
				r.note(i, fmt.Sprintf("result %q has no call", p.ID), "it is kept as text")
				m := orphan(p.Text, messages[i].Pinned || p.Pinned, s.Start == s.Reply)
				if !alternates || others.Role != llm.RoleUser {
					rest = append(rest, m)
					break
				}
				// It cannot be a message of its own, so it stays in this one and bears the marks itself.
				m.Parts[0].ToolOutput, m.Parts[0].Pinned = true, p.Pinned
				others.Parts = append(others.Parts, m.Parts...)
			default:
				results.Parts = append(results.Parts, *p)
			}
		}
		if len(results.Parts) > 0 {
			answers = append(answers, results)
		}
		if len(others.Parts) > 0 || len(messages[i].Parts) == 0 {
			rest = append(rest, others)
		}
	}
	for _, call := range s.Unanswered() {
		r.note(s.Start, fmt.Sprintf("call %q has no result", call.ID), "it is answered as interrupted")
		result := llm.Part{Kind: llm.KindResult, ID: call.ID, Name: call.Name, Text: Interrupted, Error: true}
		answers = append(answers, llm.Message{Role: llm.RoleTool, Parts: []llm.Part{result}})
	}
	if fromUser && len(answers) > 0 {
		answers, rest = gather(answers, rest)
	}
	r.Messages = append(append(r.Messages, answers...), rest...)
}

// orphan returns the message that stands for a result without a call.
func orphan(output string, pinned, inOpening bool) llm.Message {
	if inOpening && !pinned {
		output = plaintext.Around(output, orphanBytes)
	}
	m := Say(llm.RoleUser, OrphanPrefix+output)
	m.ToolOutput, m.Pinned = true, pinned
	return m
}

// gather puts all the results in one user message. The user's next words join them
// there, unless that would spread a mark from one message to the other.
func gather(answers, rest []llm.Message) (one, others []llm.Message) {
	host := llm.Message{Role: llm.RoleUser}
	var parts []llm.Part
	for _, m := range answers {
		if m.Role == llm.RoleUser && (host.Parts == nil || m.Pinned) {
			host = m
		}
		parts = append(parts, m.Parts...)
		host.Pinned = host.Pinned || m.Pinned
	}
	if len(rest) > 0 && rest[0].Role == llm.RoleUser && !rest[0].ToolOutput && rest[0].Nudge == host.Nudge && rest[0].Pinned == host.Pinned {
		host, parts, rest = rest[0], append(parts, rest[0].Parts...), rest[1:]
	}
	host.Parts = parts
	return []llm.Message{host}, rest
}
