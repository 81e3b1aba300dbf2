package recall

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// answers remembers the answer to each call of the tool in the last history.
type answers struct {
	history.Tracker
	byCall map[callKey]string
}

// callKey is all that an answer depends on.
type callKey struct {
	before    history.Hash
	arguments string
}

// maxAnswers bounds the calls that are answered in one history. Each is a search of all that came before
// it, and a new process has to make them all again.
const maxAnswers = 1000

var replyHeader = regexp.MustCompile(`^(?:hits \d+-\d+|ref [0-9a-f]{12}, lines \d+)`)

// isAnswered reports whether a result is a reply of the tool's that has content, or the stub of one.
func isAnswered(p *llm.Part) bool {
	return p.Ref != "" || replyHeader.MatchString(plaintext.UnwrapJSON(p.Text)) || tooluse.EnvelopeOf(p.Text) == tooluse.Stub
}

// Answer returns messages in which each call of the tool has its true result, whatever the harness put
// there. A result that is a reply of the tool's already is left as it is, and so is a pending call.
//
// An answer depends only on the messages before the reply that made the call, so it is the same in every
// later request. For that reason the caller's ranker, which may fail or change, has no part in it.
//
// The function returns the History of the first n messages. If the archive fails, the error comes with
// messages that say so to the model.
func (s *Searcher) Answer(ctx context.Context, messages []llm.Message, rules provider.Rules, before func(n int) History) (_ []llm.Message, failure error) {
	var out []llm.Message
	known, copied, count := s.answers.byCall, 0, 0
	s.answers.byCall = nil
	for at := 0; at < len(messages); at++ {
		if !HasCall(&messages[at]) {
			continue
		}
		if out == nil {
			out, s.answers.byCall = make([]llm.Message, 0, len(messages)+1), map[callKey]string{}
			s.answers.Update(messages, func(int) {})
		}
		for at > 0 && messages[at-1].Role == llm.RoleAssistant {
			at--
		}
		step := history.StepAt(messages, at)
		out = append(out, messages[copied:step.Start]...)
		out = append(out, answerStep(messages[step.Start:step.End], rules, func(arguments string) string {
			key := callKey{s.answers.Prefix(step.Start), arguments}
			reply, ok := known[key]
			if count++; count > maxAnswers {
				return fmt.Sprintf("This tool answers no more than %d calls in one conversation.", maxAnswers)
			} else if !ok {
				var err error
				if reply, err = s.handle(ctx, before(step.Start), arguments, nil); err != nil {
					failure = err
					return "The archive cannot be read just now."
				}
			}
			s.answers.byCall[key] = reply
			return reply
		})...)
		at, copied = step.End-1, step.End
	}
	if out == nil {
		s.answers = answers{}
		return messages, nil
	}
	return append(out, messages[copied:]...), failure
}

func isCall(p llm.Part) bool { return p.Name == Name && p.Kind == llm.KindCall || isRenamed(p) }

// HasCall reports whether m is a reply that calls the tool.
func HasCall(m *llm.Message) bool {
	return m.Role == llm.RoleAssistant && slices.ContainsFunc(m.Parts, isCall)
}

// HasAnswered reports whether the last messages that [Searcher.Answer] was given had a call of the tool.
func (s *Searcher) HasAnswered() bool { return s.answers.byCall != nil }

// answerStep returns a copy of a step with the results of the tool's calls in place.
func answerStep(step []llm.Message, rules provider.Rules, answer func(arguments string) string) []llm.Message {
	// The repair knows where the provider wants a result that is missing.
	if slices.ContainsFunc(history.Pair(step, rules).Steps[0].Unanswered(), func(p *llm.Part) bool { return isCall(*p) }) {
		step = history.Repair(step, rules).Messages
	}
	step = history.Clone(step)
	calls := history.CallsIn(step)
	for _, m := range step {
		for j := range m.Parts {
			p := &m.Parts[j]
			if p.Kind != llm.KindResult {
				continue
			}
			if at, _ := calls.Answer(p); at >= 0 && isCall(*calls.Parts[at]) && !isAnswered(p) {
				if p.Text, p.Error, p.Media = argumentsLost, false, nil; !isRenamed(*calls.Parts[at]) {
					p.Text = answer(calls.Parts[at].Text)
				}
			}
		}
	}
	return step
}
