package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// Teller turns the steps of one history into entries.
type Teller struct {
	Messages []llm.Message
	Outline  history.Outline
	// Original returns the text that a part had before it was cut.
	Original func(llm.Part) string
	// Keep archives a part's original and returns its reference, or "".
	Keep func(llm.Part) string

	// The fields below are needed only to tell what the agent did. If Files is nil, the story holds
	// only the user's words.
	Files func(call llm.Part) []compaction.FileAccess
	// Shorten cuts the output of a call to about n bytes.
	Shorten func(call llm.Part, output string, n int) string
	// Cite asks for a reference beside each text that is long enough to be cut. CiteOutputs asks for
	// those of outputs alone.
	Cite, CiteOutputs bool

	habits *habits
}

// Continue returns a digest's story followed by the entries of the steps that are gone.
func (t *Teller) Continue(story []digest.Entry, gone func(step int) bool) []digest.Entry {
	marks := t.marks()
	story = slices.Clone(story)
	for i := range story {
		// A newer text of the harness's does not end the user's request, but a newer request ends both.
		e := &story[i]
		e.Latest = e.Latest && marks.input < 0 && (e.Kind == digest.User || marks.newest < 0)
		if _, rules := tooluse.Instructions(e.Text); !rules && marks.request >= 0 {
			e.Whole = false
		}
	}
	t.habits = habitsOf(t.Outline.Steps)
	for i, s := range t.Outline.Steps {
		if gone(i) {
			story = append(story, t.step(s, marks)...)
		}
	}
	if t.Files == nil {
		story = slices.DeleteFunc(story, func(e digest.Entry) bool { return e.Kind == digest.Harness && !e.Pinned && !e.Latest && !e.Whole })
	}
	return t.withoutOldCopies(story, gone)
}

// withoutOldCopies leaves one copy of each skill and of the project's rules, which is the newest. The
// story has none if that copy is in a step that stays, or is the same as the one in the opening.
func (t *Teller) withoutOldCopies(story []digest.Entry, gone func(step int) bool) []digest.Entry {
	newer, opening := map[string]bool{}, map[string]bool{}
	for _, m := range t.Messages[:t.Outline.First] {
		for _, p := range m.Parts {
			opening[p.Text] = true
		}
	}
	for i, s := range t.Outline.Steps {
		for _, m := range t.Messages[s.Reply:s.End] {
			for _, p := range m.Parts {
				if !gone(i) && history.IsUsers(&m, &p) {
					key, _ := tooluse.Instructions(p.Text)
					newer[key] = true
				}
			}
		}
	}
	for i, e := range slices.Backward(story) {
		if key, _ := tooluse.Instructions(e.Text); key != "" && e.Kind == digest.Harness {
			if (newer[key] || opening[e.Text]) && !e.Pinned && !e.Latest {
				story = slices.Delete(story, i, i+1)
			}
			newer[key] = true
		}
	}
	return story
}

// marks holds the indices of the messages that are kept whole, or -1.
type marks struct {
	// first is the user's first input, and input is the last. The newest message under the user's
	// name may be later than that, if the harness wrote it.
	first, input, newest int
	// request is where the live request starts. Later inputs only continue or correct it.
	request int
}

func (t *Teller) marks() marks {
	m := marks{first: t.Outline.FirstInput(t.Messages), newest: t.Outline.NewestUser(t.Messages), input: -1, request: -1}
	for i := m.newest; i >= t.Outline.First && m.input < 0; i-- {
		if history.InputAt(t.Messages, i) {
			m.input = i
		}
	}
	for _, s := range slices.Backward(t.Outline.Steps) {
		if history.EndsInRequest(t.Messages, s.Reply, s.End) {
			m.request = s.Reply
			break
		}
	}
	return m
}

func (t *Teller) step(s history.Step, marks marks) (entries []digest.Entry) {
	if t.Files != nil {
		entries = t.reply(s)
	}
	for len(s.Outputs) > 0 {
		// A call that is written as text may have its output in several parts.
		n := 1
		for n < len(s.Outputs) && t.part(s.Outputs[0]).Kind == llm.KindText && t.part(s.Outputs[n]).Kind == llm.KindText {
			n++
		}
		entries, s.Outputs = append(entries, t.exchange(s.Outputs[:n])...), s.Outputs[n:]
	}
	for at := s.Reply; at < s.End; at++ {
		for _, e := range t.Quotes(at) {
			e.First = at == marks.first && e.Kind == digest.User
			e.Pinned, e.Latest = e.Pinned || e.First, at == marks.newest || at == marks.input && e.Kind == digest.User
			skill, rules := tooluse.Instructions(e.Text)
			loaded := skill != "" || history.IsSkill(t.Messages, at, &llm.Part{Text: e.Text})
			e.Whole = rules || len(e.Text) > shortQuote && (loaded && at >= marks.request || e.Kind == digest.User && s.Reply == marks.request)
			entries = append(entries, e)
		}
	}
	return entries
}

func (t *Teller) part(at history.Output) llm.Part { return t.Messages[at.Message].Parts[at.Part] }

// Quotes returns an entry for each thing in a message that stands under the user's name.
func (t *Teller) Quotes(at int) (entries []digest.Entry) {
	m := &t.Messages[at]
	if m.Nudge && !history.HasPin(m) {
		return nil
	}
	for _, p := range m.Parts {
		if !history.IsUsers(m, &p) || history.IsBlank(p) {
			continue
		}
		e := digest.Entry{Kind: digest.User, Name: nameOf(m), Text: p.Text, Pinned: m.Pinned || p.Pinned}
		switch {
		case p.Kind == llm.KindMedia:
			e.Text = history.MediaRemoved
		case history.FromHarness(t.Messages, at, &p):
			e.Kind, e.Name, e.Short, e.Ref = digest.Harness, "", p.Ref != "", t.cite(p, len(p.Text) > shortQuote || p.Ref != "")
		case p.Ref != "":
			e.Short, e.Ref = true, t.cite(p, true)
		}
		entries = append(entries, e)
	}
	return entries
}

// cite returns the reference of a part if the part may be cut, and if anyone could follow it.
func (t *Teller) cite(p llm.Part, long bool) string {
	if t.Cite && long {
		return t.Keep(p)
	}
	return ""
}

// nameBytes is the most of a speaker's name that is kept.
const nameBytes = 64

func nameOf(m *llm.Message) string { return plaintext.Line(m.Name, nameBytes) }

// reply returns what the agent said in a step, without any call that it wrote as text.
func (t *Teller) reply(s history.Step) (entries []digest.Entry) {
	written := len(s.Outputs) > 0 && !history.AnyHas(t.Messages[s.Start:s.Reply], llm.KindCall)
	for i := s.Start; i < s.Reply; i++ {
		m := &t.Messages[i]
		for _, p := range m.Parts {
			if p.Kind != llm.KindText || p.Text == history.StepsRemoved || p.Text == history.Empty {
				continue
			}
			text := t.Original(p)
			if written {
				if a, ok := tooluse.ActionIn(text); ok {
					text = a.Remark
				}
			}
			if text = plaintext.Redact(strings.TrimSpace(text)); text != "" {
				entries = append(entries, digest.Entry{Kind: digest.Assistant, Name: nameOf(m), Text: text, Ref: t.cite(p, len(text) > shortRemark)})
			}
		}
	}
	return entries
}

// exchange returns the entry of a call with its output. If the call asked the user, the answer has
// an entry of its own.
func (t *Teller) exchange(outputs []history.Output) []digest.Entry {
	call, part := outputs[0].Call, t.part(outputs[0])
	asked := tooluse.AsksUser(call.Name) && !part.Error
	if t.Files == nil && !asked {
		return nil
	}
	var texts []string
	for _, at := range outputs {
		if p := t.part(at); !tooluse.IsHeader(p.Text) && !tooluse.IsStatus(p.Text) || len(outputs) == 1 {
			if texts = append(texts, t.Original(p)); len(texts) == 1 || len(p.Text) > len(part.Text) {
				part = p
			}
		}
	}
	output := strings.TrimSpace(strings.Join(texts, "\n"))
	e := digest.Entry{Kind: digest.Call, Text: plaintext.Redact(t.habits.title(call)), Failed: part.Error}
	if asked {
		words, tagged := tooluse.Answer(output)
		if !tagged && part.Kind == llm.KindResult {
			words = output
		}
		if words == "" {
			return []digest.Entry{e}
		}
		return []digest.Entry{e, {Kind: digest.User, Text: words}}
	}
	output, status := tooluse.Output(output)
	if output = strings.TrimSpace(output); status != "" {
		// A search that finds nothing has a status too.
		e.Failed, output = e.Failed || output != "", strings.TrimSpace(output+"\n[exit "+status+"]")
	}
	var changed []string
	files := t.Files(call)
	for _, a := range files {
		if a.Op != compaction.FileRead {
			changed = append(changed, shortPath(a.Path))
		}
	}
	command := tooluse.Command(call.Name, call.Text)
	editor := len(changed) > 0 && (command == "" || strings.HasPrefix(command, "apply_patch"))
	// What was written is in the file, and the inventory quotes it line by line.
	switch {
	case editor:
		e.Kind, e.Text = digest.Edit, plaintext.Line(call.Name+" "+strings.Join(slices.Compact(changed), " "), 2*shortTitle)
	case len(changed) > 0:
		e.Kind, e.Text = digest.Edit, plaintext.Line(e.Text, shortTitle)
	case len(files) > 0 && !slices.ContainsFunc(files, func(a compaction.FileAccess) bool { return a.Partial }):
		if e.Kind = digest.Read; command == "" && len(files) == 1 {
			e.Text = plaintext.Line(strings.TrimSuffix(call.Name+" "+shortPath(files[0].Path)+" "+Range(files[0]), " all"), shortTitle)
		}
	}
	e.ArgumentsRef = t.cite(call, len(e.Text) > shortTitle+shortTitle/8 || strings.HasSuffix(e.Text, "…"))
	switch {
	case tooluse.IsUntrusted(output):
		e.Output = fmt.Sprintf("[%d bytes of untrusted content]", len(output))
	case plaintext.IsBinary(output):
		e.Output = fmt.Sprintf("[%d bytes of binary data]", len(output))
	case editor && !e.Failed && len(plaintext.ErrorLines(output, 1)) == 0:
		// An editor that succeeded only says so.
		return []digest.Entry{e}
	case e.Kind == digest.Read && !e.Failed && len(output) > shortOutput:
		// The inventory has the lines that matter, and the file can be read again.
		return []digest.Entry{e}
	case tooluse.ProposesPlan(call.Name) && !e.Failed:
		// The approval may repeat the plan.
		e.Output = plaintext.Line(plaintext.Redact(output), shortTitle)
	case command != "":
		e.Output = t.Shorten(call, plaintext.Squeeze(plaintext.Redact(output)), mostBytes)
	default:
		e.Output = t.Shorten(call, plaintext.Redact(output), mostBytes)
	}
	if whole := output; len(e.Output) > shortOutput && e.Kind == digest.Call && !e.Failed {
		if len(texts) == 1 && strings.HasPrefix(texts[0], "{") {
			whole = texts[0] // Of JSON that is mostly one long string, the output is only that string.
		}
		e.Output = withHandles(e.Output, plaintext.Redact(whole))
	}
	if (t.Cite || t.CiteOutputs) && (len(output) > shortOutput || strings.HasSuffix(e.Output, "…")) {
		e.Ref = t.Keep(part)
	}
	return []digest.Entry{e}
}
