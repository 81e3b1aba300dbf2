package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// This file tells removed steps in order, for the digest: what the user said, what the agent
// answered, and each call with its outcome. It then fades the story until it fits.
//
// What cannot be fetched again is kept first. A file can be read again, but what was agreed, tried,
// found and done cannot.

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
	// Cite asks for a reference beside each long output.
	Cite bool
}

// Continue returns a digest's story followed by the entries of the steps that are gone.
func (t *Teller) Continue(story []digest.Entry, gone func(step int) bool) []digest.Entry {
	marks := marks{first: t.Outline.FirstInput(t.Messages), newest: t.Outline.NewestUser(t.Messages), request: -1}
	for i := marks.newest; i >= t.Outline.First && marks.request < 0; i-- {
		if history.IsInput(&t.Messages[i]) {
			marks.request = i
		}
	}
	story = slices.Clone(story)
	for i := range story {
		// A newer status block does not end the user's request, but a newer request ends both.
		e := &story[i]
		e.Latest = e.Latest && marks.request < 0 && (e.Kind == digest.User || marks.newest < 0)
	}
	for i, s := range t.Outline.Steps {
		if gone(i) {
			story = append(story, t.step(s, marks)...)
		}
	}
	return story
}

// marks holds the indices of the messages that are kept whole, or -1.
type marks struct {
	// first is the user's first input, and request is the last. The newest message under the user's
	// name may be later than the request, if it holds only a status block.
	first, request, newest int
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
		for _, e := range t.Quotes(&t.Messages[at]) {
			e.First = at == marks.first && e.Kind == digest.User
			e.Pinned, e.Latest = e.Pinned || e.First, at == marks.newest || at == marks.request && e.Kind == digest.User
			entries = append(entries, e)
		}
	}
	return entries
}

func (t *Teller) part(at history.Output) llm.Part { return t.Messages[at.Message].Parts[at.Part] }

// Quotes returns an entry for each thing in m that stands under the user's name.
func (t *Teller) Quotes(m *llm.Message) (entries []digest.Entry) {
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
		case p.Ref != "":
			e.Short, e.Ref = true, t.Keep(p)
		case tooluse.IsStatus(p.Text):
			e.Kind, e.Name = digest.Harness, ""
		}
		entries = append(entries, e)
	}
	return entries
}

// nameBytes is the most of a speaker's name that is kept.
const nameBytes = 64

func nameOf(m *llm.Message) string { return plaintext.Line(m.Name, nameBytes) }

// reply returns what the agent said in a step, without any call that it wrote as text.
func (t *Teller) reply(s history.Step) (entries []digest.Entry) {
	written := len(s.Outputs) > 0 && !history.AnyHas(t.Messages[s.Start:s.Reply], llm.KindCall)
	for i := s.Start; i < s.Reply; i++ {
		m := &t.Messages[i]
		var said strings.Builder
		for _, p := range m.Parts {
			if p.Kind == llm.KindText && p.Text != history.StepsRemoved && p.Text != history.Empty {
				said.WriteString(t.Original(p))
			}
		}
		text := said.String()
		if written {
			if a, ok := tooluse.ActionIn(text); ok {
				text = a.Remark
			}
		}
		if text = strings.TrimSpace(text); text != "" {
			entries = append(entries, digest.Entry{Kind: digest.Assistant, Name: nameOf(m), Text: plaintext.Redact(text)})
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
			part, texts = p, append(texts, t.Original(p))
		}
	}
	output := strings.TrimSpace(strings.Join(texts, "\n"))
	e := digest.Entry{Kind: digest.Call, Text: plaintext.Redact(titleOf(call)), Failed: part.Error}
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
	var changed []string
	files := t.Files(call)
	for _, a := range files {
		if a.Op != compaction.FileRead {
			changed = append(changed, a.Path)
		}
	}
	editor := len(changed) > 0 && tooluse.Command(call.Name, call.Text) == ""
	// What was written is in the file, and the inventory quotes it line by line.
	switch {
	case editor:
		e.Kind, e.Text = digest.Edit, plaintext.Line(call.Name+" "+strings.Join(slices.Compact(changed), " "), 2*shortTitle)
	case len(changed) > 0:
		e.Kind, e.Text = digest.Edit, plaintext.Line(e.Text, shortTitle)
	case len(files) > 0 && !slices.ContainsFunc(files, func(a compaction.FileAccess) bool { return a.Partial }):
		e.Kind = digest.Read
	}
	if t.Cite && len(output) > shortOutput && e.Kind != digest.Read {
		e.Ref = t.Keep(part)
	}
	switch {
	case tooluse.IsUntrusted(output):
		e.Output = fmt.Sprintf("[%d bytes of untrusted content]", len(output))
	case editor && !e.Failed && len(plaintext.ErrorLines(output, 1)) == 0:
		// An editor that succeeded only says so.
		e.Ref = ""
	case e.Kind == digest.Read && !e.Failed && len(output) > shortOutput:
		// The inventory has the lines that matter, and the file can be read again.
	default:
		e.Output = t.Shorten(call, plaintext.Redact(plaintext.UnwrapJSON(output)), mostBytes)
	}
	return []digest.Entry{e}
}

// titleOf puts a call on one line: the tool, and then its arguments as key=value. Long values come
// last, so that shortening the line costs them first.
func titleOf(call llm.Part) string {
	const shortValue = 120
	short, long := []string{cmp.Or(plaintext.Line(call.Name, nameBytes), "(a tool)")}, []string(nil)
	if !strings.HasPrefix(call.Text, "{") || !gjson.Valid(call.Text) {
		long = []string{call.Text}
	} else {
		script := tooluse.Command(call.Name, call.Text)
		for key, value := range gjson.Parse(call.Text).ForEach {
			if script != "" && value.Str == script {
				value.Str = OneLine(script)
			}
			if pair := key.Str + "=" + cmp.Or(value.Str, value.Raw); len(pair) <= shortValue {
				short = append(short, pair)
			} else {
				long = append(long, pair)
			}
		}
	}
	title := strings.Join(append(short, long...), " ")
	if tooluse.KeepsTodos(call.Name) || tooluse.ProposesPlan(call.Name) || tooluse.AsksUser(call.Name) {
		return plaintext.Line(title, len(title))
	}
	return plaintext.Line(plaintext.Redact(title), mostBytes)
}

// OneLine joins the lines of a shell script with semicolons. With only spaces between them, one
// command would read as the arguments of another.
func OneLine(script string) string {
	var commands []string
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		if line = strings.TrimSpace(line); line != "" {
			commands = append(commands, line)
		}
	}
	return strings.Join(commands, "; ")
}
