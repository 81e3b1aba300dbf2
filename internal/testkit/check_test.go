package testkit_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
)

// These checks share nothing with the guard, so that a mistake there cannot hide.

// turn is a run of the model's messages and what follows it. The first has no reply.
type turn struct{ reply, rest []winnow.Message }

func turnsOf(messages []winnow.Message) []turn {
	turns := []turn{{}}
	for i, m := range messages {
		if m.Role == winnow.RoleAssistant && (i == 0 || messages[i-1].Role != winnow.RoleAssistant) {
			turns = append(turns, turn{})
		}
		if t := &turns[len(turns)-1]; m.Role == winnow.RoleAssistant {
			t.reply = append(t.reply, m)
		} else {
			t.rest = append(t.rest, m)
		}
	}
	return turns
}

// wellFormed checks that nothing is empty, and that every call has one result right after it.
func wellFormed(messages []winnow.Message, provider winnow.Provider) error {
	for i, m := range messages {
		if len(m.Parts) == 0 || slices.ContainsFunc(m.Parts, func(p winnow.Part) bool { return p.Kind == winnow.KindText && strings.TrimSpace(p.Text) == "" }) {
			return fmt.Errorf("message %d is empty or has blank text", i)
		}
	}
	waiting := map[string]bool{}
	for i, t := range turnsOf(messages) {
		open := partsOf(t.reply, winnow.KindCall)
		for _, p := range partsOf(t.reply, winnow.KindOpaque) {
			if strings.HasSuffix(p.Name, "_tool_result") && !waiting[p.ID] {
				return fmt.Errorf("the result of server tool %q has no use", p.ID)
			}
			waiting[p.ID] = p.ID != ""
		}
		interrupted := false
		for _, p := range partsOf(t.rest) {
			at := slices.IndexFunc(open, func(call winnow.Part) bool { return call.ID == p.ID })
			switch {
			case p.Kind != winnow.KindResult:
				interrupted = provider != winnow.OpenAIResponses
			case at >= 0 && interrupted:
				return fmt.Errorf("turn %d: something stands before the result of %q", i, p.ID)
			case at >= 0:
				open = slices.Delete(open, at, at+1)
			case waiting[p.ID]:
				delete(waiting, p.ID)
			default:
				return fmt.Errorf("turn %d: result %q has no call", i, p.ID)
			}
		}
		for _, call := range open {
			if waiting[call.ID] = true; !call.Pending {
				return fmt.Errorf("turn %d: call %q has no result", i, call.ID)
			}
		}
	}
	return nil
}

// keepsOpening checks all up to the first user input's reply. Only a digest may be added.
func keepsOpening(x exchange) error {
	// Where the user has not written yet, a digest has a message of its own.
	spoken, sent := false, slices.DeleteFunc(slices.Clone(x.sent), func(m winnow.Message) bool { return strings.HasPrefix(m.Parts[0].Text, "<context-digest>") })
	for i, m := range x.given {
		if m.Role == winnow.RoleAssistant && (spoken || !strings.HasPrefix(m.Parts[0].Text, "Hello")) {
			break
		}
		spoken = spoken || m.Role == winnow.RoleUser
		got := sent[i]
		if n := len(m.Parts); len(got.Parts) == n+1 && strings.HasPrefix(got.Parts[n].Text, "<context-digest>") {
			got.Parts = got.Parts[:n]
		}
		if !readsAlike(m, got) {
			return fmt.Errorf("message %d of the opening was changed", i)
		}
	}
	return nil
}

func keepsPins(x exchange) error {
	sent, text := partsOf(x.sent), textOf(x.sent)
	answered := map[string]bool{}
	for _, p := range partsOf(x.given, winnow.KindResult) {
		answered[p.ID] = true
	}
	for _, m := range x.given {
		for _, p := range m.Parts {
			kept := slices.ContainsFunc(sent, func(q winnow.Part) bool { return alike(p, q) }) || p.Kind == winnow.KindText && strings.Contains(text, p.Text)
			if (m.Pinned || p.Pinned || p.Pending && !answered[p.ID]) && !kept && !strings.HasPrefix(p.Text, "<context-digest>") && !strings.HasPrefix(p.Text, "<recalled-context>") {
				return fmt.Errorf("%s %.40q is pinned or pending, and is gone", p.Kind, p.Text)
			}
		}
	}
	return nil
}

func newestUserMessage(messages []winnow.Message) []winnow.Message {
	for i, m := range slices.Backward(messages) {
		if m.Role == winnow.RoleUser && !m.Nudge && !m.ToolOutput && len(partsOf(messages[i:i+1], winnow.KindText, winnow.KindMedia)) > 0 &&
			strings.TrimSpace(m.Parts[len(m.Parts)-1].Text+strings.Repeat("x", len(m.Parts[len(m.Parts)-1].Media))) != "" {
			return messages[i : i+1]
		}
	}
	return nil
}

func keepsNewestUser(x exchange) error {
	for _, p := range partsOf(newestUserMessage(x.given), winnow.KindText, winnow.KindMedia) {
		if !slices.ContainsFunc(partsOf(x.sent), func(q winnow.Part) bool { return strings.Contains(q.Text, p.Text) && slices.Equal(p.Media, q.Media) }) {
			return fmt.Errorf("%s %.40q of the newest user message is gone", p.Kind, p.Text)
		}
	}
	return nil
}

func newestStep(messages []winnow.Message) []winnow.Message {
	turns := turnsOf(messages)
	return slices.Concat(turns[len(turns)-1].reply, turns[len(turns)-1].rest)
}

func keepsNewestStep(x exchange) error {
	kinds := []winnow.Kind{winnow.KindText, winnow.KindCall, winnow.KindResult, winnow.KindMedia, winnow.KindOpaque}
	if x.report.Decision == winnow.Compacted && len(x.report.Repairs) == 0 && len(turnsOf(x.given)) > 2 &&
		!slices.EqualFunc(partsOf(newestStep(history.Detach(x.given, len(x.given))), kinds...), partsOf(newestStep(history.Detach(x.sent, len(x.sent))), kinds...), alike) {
		return errors.New("the newest step was changed")
	}
	return nil
}

// keepsReplies checks that each reply is one of those given, whole if it has reasoning.
func keepsReplies(x exchange, stripped bool) error {
	given := turnsOf(x.given)
	for i, t := range turnsOf(x.sent) {
		sent := partsOf(t.reply)
		// The last resort may leave a note in place of a whole reply, with no results after it.
		if len(sent) == 1 && sent[0].Text == "[Earlier steps were removed.]" && len(partsOf(t.rest, winnow.KindResult)) == 0 {
			continue
		}
		at := slices.IndexFunc(given, func(g turn) bool {
			was := partsOf(g.reply)
			if !stripped && len(partsOf(g.reply, winnow.KindReasoning)) > 0 {
				return slices.EqualFunc(was, sent, alike)
			}
			return !slices.ContainsFunc(sent, func(p winnow.Part) bool {
				return !slices.ContainsFunc(was, func(q winnow.Part) bool { return alike(p, q) })
			})
		})
		if at < 0 {
			return fmt.Errorf("reply %d was edited, joined with another, or moved", i)
		}
		given = given[at+1:]
	}
	return nil
}

// startsTurnThinking reports whether the first reply after the user's last words
// without results begins with reasoning, as manual thinking requires.
func startsTurnThinking(messages []winnow.Message) bool {
	thinks, fresh := true, true
	for _, t := range turnsOf(messages)[1:] {
		if fresh {
			thinks = t.reply[0].Parts[0].Kind == winnow.KindReasoning
		}
		fresh = len(partsOf(t.rest, winnow.KindResult)) == 0 && len(partsOf(t.reply, winnow.KindCall)) == 0
	}
	return thinks || fresh
}

var itemPattern = regexp.MustCompile(`Item \d+:`)

// nothingStale checks that every numbered text that is sent was also given.
func nothingStale(x exchange) error {
	given := textOf(x.given)
	for _, item := range itemPattern.FindAllString(textOf(x.sent), -1) {
		if !strings.Contains(given, item) {
			return fmt.Errorf("%q is from another history", item)
		}
	}
	return nil
}

var refPattern = regexp.MustCompile(`\bref ([0-9a-f]{12})\b`)

// recallsAll checks that what is cited or reported can be read back, and if whole,
// that every text given is either sent or archived.
func (h *harness) recallsAll(x exchange, whole bool) error {
	text := textOf(x.sent)
	var refs []string
	for _, match := range refPattern.FindAllStringSubmatch(text, -1) {
		refs = append(refs, match[1])
	}
	for _, r := range x.report.Removed {
		if r.Ref != "" {
			refs = append(refs, r.Ref)
		}
	}
	for _, p := range partsOf(x.given) {
		if whole && !strings.Contains(text, p.Text) {
			refs = append(refs, refOf(p.Text))
		}
	}
	for _, ref := range refs {
		if got, found := h.recall(ref); !found || refOf(got) != ref {
			return fmt.Errorf("ref %s does not come back", ref)
		}
	}
	return nil
}
