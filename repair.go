package winnow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/clip"
)

const (
	interruptedText = "[The call was interrupted and has no result.]"
	orphanText      = "[Output of a tool call that is not in this history:]\n"
	emptyText       = "[empty]"
	// orphanBytes bounds an orphan in the opening, where it stays for good.
	orphanBytes = 2000
)

// repair is a history mended so that a provider accepts it.
type repair struct {
	// messages are the very ones given, if there are no notes.
	messages []Message
	notes    []repairNote
	// linked says that some result stands, or may yet come, in a later step than its call.
	linked bool
}

type repairNote struct {
	message int
	what    string
}

// mend repairs what is broken and leaves alone what is only odd. It depends on
// the messages alone, so each request is mended as the one before was.
func mend(messages []Message, provider Provider) repair {
	r := repair{messages: messages}
	if provider != OpenAIChat && provider != OpenAIResponses {
		r.fillBlanks(provider)
	}
	messages = r.messages
	pairs := pair(messages, provider)
	r.linked = len(pairs.links) > 0 || pairs.waiting
	if !slices.ContainsFunc(pairs.steps, func(s stepPairs) bool { return s.broken() }) {
		return r
	}
	inUser := provider == Anthropic || provider == Gemini ||
		provider == "" && slices.ContainsFunc(messages, func(m Message) bool { return m.Role == RoleUser && m.has(KindResult) })
	r.messages = make([]Message, 0, len(messages)+1)
	for _, s := range pairs.steps {
		if !s.broken() {
			r.messages = append(r.messages, messages[s.Start:s.End]...)
			continue
		}
		r.messages = append(r.messages, messages[s.Start:s.Reply]...)
		r.mendStep(messages, s, inUser)
	}
	return r
}

func (r *repair) note(message int, format string, args ...any) {
	r.notes = append(r.notes, repairNote{message, fmt.Sprintf(format, args...)})
}

func blank(p Part) bool {
	return p.Kind == KindText && p.Signature == "" && strings.TrimSpace(p.Text) == ""
}

// fillBlanks takes out blank text, and gives a message that is left with nothing
// a placeholder, since removing it could join two replies.
func (r *repair) fillBlanks(provider Provider) {
	given := r.messages
	for i := range given {
		m := &given[i]
		hasBlank := provider != Gemini && slices.ContainsFunc(m.Parts, blank)
		prefill := i == len(given)-1 && m.Role == RoleAssistant
		if !hasBlank && len(m.Parts) > 0 || prefill || m.Role == RoleSystem {
			continue
		}
		if len(r.notes) == 0 {
			r.messages = slices.Clone(given)
		}
		r.note(i, "empty content removed")
		parts := slices.DeleteFunc(slices.Clone(m.Parts), blank)
		if len(parts) == 0 {
			parts = []Part{{Kind: KindText, Text: emptyText}}
		}
		r.messages[i].Parts = parts
	}
}

// mendStep appends what follows a reply: one result for each call, then the rest.
func (r *repair) mendStep(messages []Message, s stepPairs, inUser bool) {
	var answers, rest []Message
	if s.misplaced {
		r.note(s.Reply, "results moved up to follow their calls")
	}
	for i := s.Reply; i < s.End; i++ {
		results, others := messages[i], messages[i]
		results.Parts, others.Parts = nil, nil
		for j := range messages[i].Parts {
			switch p := &messages[i].Parts[j]; {
			case p.Kind != KindResult:
				others.Parts = append(others.Parts, *p)
			case s.faults[p] == doubled:
				r.note(i, "call %q has two results; the later one is kept", p.ID)
			case s.faults[p] == orphaned:
				r.note(i, "result %q has no call; it is kept as text", p.ID)
				rest = append(rest, orphan(p.Text, messages[i].Pinned || p.Pinned, s.Start == s.Reply))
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
	for _, call := range s.unanswered() {
		r.note(s.Start, "call %q has no result; it is answered as interrupted", call.ID)
		result := Part{Kind: KindResult, ID: call.ID, Name: call.Name, Text: interruptedText, Error: true}
		answers = append(answers, Message{Role: RoleTool, Parts: []Part{result}})
	}
	if inUser && len(answers) > 0 {
		answers, rest = gather(answers, rest)
	}
	r.messages = append(append(r.messages, answers...), rest...)
}

// orphan returns the message that stands for a result without a call.
func orphan(output string, pinned, inOpening bool) Message {
	if inOpening && !pinned {
		output = clip.Around(output, orphanBytes)
	}
	m := User(orphanText + output)
	m.ToolOutput, m.Pinned = true, pinned
	return m
}

// gather puts all results in one user message. The user's next words follow them
// there, unless that would spread a mark from the one to the other.
func gather(answers, rest []Message) (one, others []Message) {
	host := Message{Role: RoleUser}
	var parts []Part
	for _, m := range answers {
		if m.Role == RoleUser && (host.Parts == nil || m.Pinned) {
			host = m
		}
		parts = append(parts, m.Parts...)
		host.Pinned = host.Pinned || m.Pinned
	}
	if len(rest) > 0 && rest[0].Role == RoleUser && !rest[0].ToolOutput && rest[0].Nudge == host.Nudge && rest[0].Pinned == host.Pinned {
		host, parts, rest = rest[0], append(parts, rest[0].Parts...), rest[1:]
	}
	host.Parts = parts
	return []Message{host}, rest
}
