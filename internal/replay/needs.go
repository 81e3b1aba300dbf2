package replay

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/rawjson"
)

// needs says what each recorded action took from the history before it. An agent
// that no longer saw those things would have had to look again, or to guess.
type needs struct {
	seed maphash.Seed
	// ids numbers the marks of all actions. No others are worth keeping track of.
	ids    map[uint64]int
	byCall [][]need
}

// need is a name, or a line, which is in view if all its phrases are.
type need struct {
	text  string
	line  bool
	marks []int
}

// view holds, for each mark, the index of the first message that has it, counted
// from 1. That makes the view of a prefix cheap to get back. Zero means nowhere,
// and inHead the system prompt or a tool's definition.
type view []int

const inHead = -1

func (v view) shows(n need) bool {
	return !slices.ContainsFunc(n.marks, func(id int) bool { return v[id] == 0 })
}

// truncate forgets all but the first n messages.
func (v view) truncate(n int) {
	for id, first := range v {
		if first > n {
			v[id] = 0
		}
	}
}

func needsOf(p winnow.Prompt) *needs {
	ns := &needs{seed: maphash.MakeSeed(), ids: map[uint64]int{}}
	points := Points(p.Messages)
	for _, at := range points {
		ns.byCall = append(ns.byCall, ns.candidates(actionAt(p.Messages, at)))
	}
	history, from := ns.newView(p), 0
	for call, at := range points {
		for ; from < at; from++ {
			ns.see(history, from, p.Messages[from])
		}
		// What is not in the history, the agent made up. What is in the head cannot be lost.
		ns.byCall[call] = slices.DeleteFunc(ns.byCall[call], func(n need) bool {
			return !history.shows(n) || !slices.ContainsFunc(n.marks, func(id int) bool { return history[id] != inHead })
		})
	}
	return ns
}

// actionAt returns the texts that the reply at an index gave to its tools.
func actionAt(messages []winnow.Message, at int) (texts []string) {
	var fenced []string
	for ; at < len(messages) && messages[at].Role == winnow.RoleAssistant; at++ {
		for _, p := range messages[at].Parts {
			switch p.Kind {
			case winnow.KindText:
				fenced = append(fenced, access.Fenced(p.Text))
			case winnow.KindCall:
				if arguments, err := rawjson.Parse(p.Text); err == nil {
					texts = appendStrings(texts, arguments)
				} else {
					texts = append(texts, p.Text) // a free-form tool's, such as a patch
				}
			}
		}
	}
	if at < len(messages) && messages[at].ToolOutput {
		return append(texts, fenced...)
	}
	return texts
}

func appendStrings(texts []string, v rawjson.Value) []string {
	switch {
	case v.IsString():
		return append(texts, v.Text())
	case v.IsArray():
		for element := range v.Elements() {
			texts = appendStrings(texts, element)
		}
	case v.IsObject():
		for _, member := range v.Members() {
			texts = appendStrings(texts, member)
		}
	}
	return texts
}

// candidates returns the distinct names and lines in an action's texts.
func (ns *needs) candidates(texts []string) (found []need) {
	have := map[string]bool{}
	add := func(n need) {
		if len(n.marks) > 0 && !have[n.text] {
			have[n.text], found = true, append(found, n)
		}
	}
	for _, text := range texts {
		for line := range strings.Lines(text) {
			whole := need{text: strings.TrimSpace(line), line: true}
			for m := range marksOf(ns.seed, line) {
				id, known := ns.ids[m.hash]
				if !known {
					id = len(ns.ids)
					ns.ids[m.hash] = id
				}
				if m.name == "" {
					whole.marks = append(whole.marks, id)
				} else {
					add(need{text: m.name, marks: []int{id}})
				}
			}
			add(whole)
		}
	}
	return found
}

// newView returns the view of a prompt with no messages.
func (ns *needs) newView(p winnow.Prompt) view {
	v := make(view, len(ns.ids))
	ns.seeText(v, inHead, p.System)
	for _, t := range p.Tools {
		ns.seeText(v, inHead, t.Name+"\n"+t.Description+"\n"+t.Schema)
	}
	return v
}

// see adds the message at an index to a view of those before it.
func (ns *needs) see(v view, index int, m winnow.Message) {
	for _, p := range m.Parts {
		ns.seeText(v, index+1, p.Text)
	}
}

func (ns *needs) seeText(v view, place int, text string) {
	for m := range marksOf(ns.seed, text) {
		if id, wanted := ns.ids[m.hash]; wanted && v[id] == 0 {
			v[id] = place
		}
	}
}
