package history

import (
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// MarkOutputs sets ToolOutput on the parts of user messages that a tool wrote. It modifies messages.
//
// Some harnesses have no native tool calls, and return output as a user message. Others do so for
// screenshots. A person's reply can look much the same, and losing it is the worse mistake, so a
// part is marked only on evidence that the history runs such a loop.
func MarkOutputs(messages []llm.Message) {
	e := evidenceIn(messages)
	for _, a := range e.acting {
		a.mark(e.worded > 1, e.bareLoop)
	}
	for _, s := range e.screenshots {
		// A harness sends no words or the same ones each time, or sends one after many calls of the tool.
		// A person who breaks into the work with a picture does so only now and then.
		after := e.shotsAfter[s.tool]
		if s.caption == "" && len(e.screenshots) > 1 || e.captions[s.caption] > 1 || after > 2 && 4*after >= e.calls[s.tool] {
			for j := range s.message.Parts {
				p := &s.message.Parts[j]
				p.ToolOutput = p.ToolOutput || p.Kind != llm.KindResult
			}
		}
	}
}

// RunsBareLoop reports whether the output of shell commands comes back with no envelope around it.
func RunsBareLoop(messages []llm.Message) bool { return evidenceIn(messages).bareLoop }

// evidence is what a history shows of a loop in text.
type evidence struct {
	// acting has the answers to the replies that hold an action, and worded counts those among them
	// that start with a label.
	acting   []answer
	worded   int
	bareLoop bool
	// screenshots holds the messages of media that follow a result. They are counted by their caption and by
	// the tool before them, and calls counts the steps that end in a call of each tool.
	screenshots                 []screenshot
	captions, shotsAfter, calls map[string]int
}

type screenshot struct {
	message       *llm.Message
	tool, caption string
}

func evidenceIn(messages []llm.Message) evidence {
	e := evidence{captions: map[string]int{}, shotsAfter: map[string]int{}, calls: map[string]int{}}
	replies, marked, stubs, bare := 0, 0, 0, 0
	for at := nextReply(messages, 0); at < len(messages); replies++ {
		s := StepAt(messages, at)
		rest := messages[s.Reply:s.End]
		if at = s.End; len(rest) == 0 {
			continue
		}
		if a, ok := ActionOf(messages[s.Start:s.Reply]); ok && rest[0].Role == llm.RoleUser {
			e.acting = append(e.acting, answer{a, rest})
			switch envelope := envelopeOf(&rest[0]); {
			case envelope == tooluse.Worded:
				e.worded++
			case envelope == tooluse.Marked:
				marked++
			case envelope == tooluse.Stub:
				stubs++
			case a.Shell && mayBeOutput(&rest[0]) && tooluse.ReadsAsOutput(rest[0].Parts[0].Text):
				bare++
			}
		}
		tool := ""
		if calls := CallsIn(messages[s.Start:s.Reply]).Parts; len(calls) > 0 {
			tool = calls[len(calls)-1].Name
		}
		e.calls[tool]++
		for i := range rest {
			if m := &rest[i]; tool != "" && m.Role == llm.RoleUser && !m.FromUser && !m.Nudge && (Has(m, llm.KindMedia) || i > 0 && lostMedia(m)) {
				e.screenshots = append(e.screenshots, screenshot{m, tool, captionOf(m)})
				e.captions[captionOf(m)]++
				e.shotsAfter[tool]++
			}
		}
	}
	if e.worded+marked == 0 {
		bare += stubs
	}
	// A loop without envelopes shows in nearly every reply being a command, and most answers output.
	const leastLoop = 4
	e.bareLoop = len(e.acting) >= leastLoop && len(e.acting)*5 >= replies*4 && 2*bare > len(e.acting) ||
		len(e.acting) > 0 && digest.Head(OpeningOf(messages).Digest).BareLoop
	return e
}

// answer is the messages that follow a reply with an action in its text.
type answer struct {
	action   tooluse.Action
	messages []llm.Message
}

func (a answer) mark(wordedLoop, bareLoop bool) {
	for i := range a.messages {
		m := &a.messages[i]
		if !mayBeOutput(m) {
			continue
		}
		switch envelope := envelopeOf(m); {
		case envelope == tooluse.Marked || envelope == tooluse.Stub:
		case envelope == tooluse.Worded && (wordedLoop || !a.action.Shell):
		case i == 0 && bareLoop && a.action.Shell && tooluse.ReadsAsOutput(m.Parts[0].Text):
		default:
			continue
		}
		a.markParts(m)
	}
}

// markParts marks the parts of a message that starts with an output. Further text that nothing
// announces is left to the user, who may have typed it while the tool ran.
func (a answer) markParts(m *llm.Message) {
	announced := true
	for j := range m.Parts {
		p := &m.Parts[j]
		_, tagged := tooluse.Answer(p.Text)
		// Any output may hold an answer's tags. They count only where a person was really asked.
		answered := tagged && j > 0 && (tooluse.AsksUser(a.action.Tool) || strings.HasPrefix(p.Text, "The user denied"))
		output := announced || p.Kind == llm.KindMedia || tooluse.IsStatus(p.Text) || tooluse.EnvelopeOf(p.Text) == tooluse.Marked
		p.ToolOutput = p.ToolOutput || output && !answered
		announced = tooluse.IsHeader(p.Text)
	}
}

func mayBeOutput(m *llm.Message) bool {
	return m.Role == llm.RoleUser && !m.FromUser && !m.Nudge && len(m.Parts) > 0 && !Has(m, llm.KindResult)
}

func envelopeOf(m *llm.Message) tooluse.Envelope {
	if len(m.Parts) == 0 {
		return tooluse.None
	}
	return tooluse.EnvelopeOf(m.Parts[0].Text)
}

// captionOf returns the first words of a message. A harness starts every screenshot's caption in
// the same way, and a person does not.
func captionOf(m *llm.Message) string {
	const words = 2
	for _, p := range m.Parts {
		if p.Kind == llm.KindText && p.Text != MediaRemoved {
			fields := strings.FieldsFunc(plaintext.Head(p.Text, 100), func(r rune) bool { return !unicode.IsLetter(r) })
			return strings.Join(fields[:min(len(fields), words)], " ")
		}
	}
	return ""
}

// lostMedia reports whether a compaction has taken media out of m.
func lostMedia(m *llm.Message) bool {
	return slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.Text == MediaRemoved })
}
