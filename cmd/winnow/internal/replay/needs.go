package replay

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// needs says what each recorded action took from the history before it. An agent
// that no longer saw those things would have had to look again, or to guess.
type needs struct {
	seed maphash.Seed
	// ids gives a number to the hash of each mark that some action holds. No other
	// mark is worth keeping track of.
	ids map[uint64]int
	// byCall[i] lists the needs of the action that followed call i+1.
	byCall [][]need
	count  int
}

// need is a name or a line. A name has one mark, and a line has one for each of
// its phrases.
type need struct {
	text  string
	line  bool
	marks []int
	// number counts the needs before it, in all the actions.
	number int
}

func needsOf(p winnow.Prompt) *needs {
	ns := &needs{seed: maphash.MakeSeed(), ids: map[uint64]int{}}
	points := callPoints(p.Messages)
	for i, at := range points {
		end := points[min(i+1, len(points)-1)]
		ns.byCall = append(ns.byCall, ns.candidates(actionOf(p.Messages[at:end])))
	}
	history, from := ns.newIndex(p), 0
	for i, at := range points {
		for ; from < at; from++ {
			history.see(from, p.Messages[from])
		}
		// The agent made up whatever the history does not show.
		ns.byCall[i] = slices.DeleteFunc(ns.byCall[i], func(n need) bool { return !history.shows(n) || !history.canLose(n) })
		for j := range ns.byCall[i] {
			ns.byCall[i][j].number = ns.count
			ns.count++
		}
	}
	return ns
}

// actionOf returns the texts that the reply in one step gave to its tools.
func actionOf(step []winnow.Message) (texts []string) {
	add := func(call winnow.Part) {
		if arguments, err := rawjson.Parse(call.Text); err == nil {
			texts = appendStrings(texts, arguments)
		} else {
			texts = append(texts, call.Text) // A free-form tool takes plain text, such as a patch.
		}
	}
	for _, m := range step {
		for _, p := range m.Parts {
			if p.Kind == winnow.KindCall {
				add(p)
			}
		}
	}
	if slices.ContainsFunc(step, func(m winnow.Message) bool { return m.ToolOutput }) {
		// The outline presents a fenced shell command as a call. It needs an opening
		// before the step.
		for _, s := range winnow.OutlineOf(slices.Concat([]winnow.Message{winnow.User("opening")}, step)).Steps {
			for _, out := range s.Outputs {
				add(out.Call)
			}
		}
	}
	return texts
}

// appendStrings appends every string in v, at any depth.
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

// markIndex knows which of the marks that actions need are in a request.
type markIndex struct {
	needs *needs
	// first[id] is the place of the first message that holds a mark, counted from 1.
	// It is 0 for a mark that is nowhere, and inHead for one that the system prompt
	// or a tool's definition holds.
	first []int
	// seen lists the marks that are somewhere, in the order of their places, so
	// that the end of a request can be forgotten without a look at every mark.
	seen []int
}

const inHead = -1

// newIndex returns the index of a prompt's system prompt and tools, with no messages.
func (ns *needs) newIndex(p winnow.Prompt) *markIndex {
	x := &markIndex{needs: ns, first: make([]int, len(ns.ids))}
	x.seeText(inHead, p.System)
	for _, t := range p.Tools {
		x.seeText(inHead, t.Name+"\n"+t.Description+"\n"+t.Schema)
	}
	return x
}

// see adds the message at an index. The messages before it must have been added.
func (x *markIndex) see(index int, m winnow.Message) {
	for _, p := range m.Parts {
		x.seeText(index+1, p.Text)
	}
}

func (x *markIndex) seeText(at int, text string) {
	for m := range marksOf(x.needs.seed, text) {
		if id, wanted := x.needs.ids[m.hash]; wanted && x.first[id] == 0 {
			x.first[id], x.seen = at, append(x.seen, id)
		}
	}
}

// truncate forgets all but the first n messages.
func (x *markIndex) truncate(n int) {
	for last := len(x.seen) - 1; last >= 0 && x.first[x.seen[last]] > n; last-- {
		x.first[x.seen[last]], x.seen = 0, x.seen[:last]
	}
}

// shows reports whether the request holds every mark of n.
func (x *markIndex) shows(n need) bool {
	return !slices.ContainsFunc(n.marks, func(id int) bool { return x.first[id] == 0 })
}

// canLose reports whether some mark of n is outside the system prompt and the
// tools, which no compaction removes.
func (x *markIndex) canLose(n need) bool {
	return slices.ContainsFunc(n.marks, func(id int) bool { return x.first[id] != inHead })
}
