// Package inventory chooses what a digest remembers of files and commands: for each, the names and
// the excerpts that the agent is likeliest to need again. It uses no model.
//
// The evidence is the agent's own behaviour. What it has typed it tends to type
// again, it edits the files that it has lately edited, and it works on the lines
// that hold the names that it has lately used.
package inventory

import (
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/digest"
	"github.com/winnow/winnow/internal/reduce"
	"github.com/winnow/winnow/internal/secret"
)

// Step is one step of the history. Those that stay are evidence of what matters.
type Step struct {
	Number int
	// Gone says that the whole step is being removed.
	Gone bool
	// Prose holds what the agent and the user wrote outside calls, reasoning included.
	Prose     []string
	Exchanges []Exchange
}

// Exchange is a call and its output.
type Exchange struct {
	Tool, Arguments string
	Files           []winnow.FileAccess
	Failed          bool
	// Gone says that the output is being removed. Only then are Output and Mark set.
	Gone         bool
	Output, Mark string

	// command is the shell command of the call, if it has one.
	command string
}

// Inventory gathers candidates for the next digest.
type Inventory struct {
	count func(string) int
	// now is the number of the newest step.
	now int

	sources  []*source
	byTitle  map[string]*source
	names    map[string]*name
	ordered  []*name // as first met, so that ties fall the same way every time
	excerpts []*excerpt
	// shown has the lines that the request shows without the digest's excerpts.
	shown map[string]bool
	// heat has the files that any step used, whether or not it stays, and paths
	// their titles by base name.
	heat  map[string]heat
	paths map[string][]string
	// texts counts the texts that names were taken from.
	texts int
}

type source struct {
	digest.Source
	excerpts []*excerpt
	// holding finds the first indexed of them by line.
	holding map[string][]*excerpt
	indexed int
	// read has the files that a command read, if there were several.
	read   []string
	warmth float64
	// chosen says that its heading has been paid for.
	chosen bool
	// cost is the tokens of its heading, once counted.
	cost int
}

// New starts from what a digest remembers. count measures text in tokens.
func New(d digest.Digest, count func(string) int) *Inventory {
	inv := &Inventory{
		count: count, now: d.Steps,
		byTitle: map[string]*source{}, names: map[string]*name{}, shown: map[string]bool{}, heat: map[string]heat{}, paths: map[string][]string{},
	}
	for _, was := range slices.Backward(d.Sources) {
		if was.Title == "" {
			continue
		}
		s := inv.source(was.Title, was.File, was.Step)
		s.Ranges, s.Edited, s.Mark = was.Ranges, was.Edited, was.Mark
		if was.File {
			inv.touch(inv.title(was.Title), was.Step, was.Edited)
		} else if len(was.Saw) > 0 {
			for _, a := range access.InShell(was.Title) {
				s.read = append(s.read, inv.title(a.Path))
			}
		}
		inv.recallNames(s, was)
		for _, text := range was.Saw {
			inv.see(s, text, was.Step)
			inv.addExcerpts(s, text, was.Step, false)
		}
		for _, text := range was.Wrote {
			inv.use(s, text, was.Step, inExcerpt)
			inv.addExcerpts(s, text, was.Step, true)
		}
	}
	return inv
}

func (inv *Inventory) source(title string, file bool, step int) *source {
	s := inv.byTitle[title]
	if s == nil {
		s = &source{Source: digest.Source{Title: title, File: file}}
		inv.byTitle[title], inv.sources = s, append(inv.sources, s)
	}
	s.Step = max(s.Step, step)
	return s
}

// titleBytes is the most of a path or a command that a title holds.
const titleBytes = 200

// Add takes in a step. Steps must come oldest first.
func (inv *Inventory) Add(step Step) {
	inv.now = max(inv.now, step.Number)
	for _, x := range step.Exchanges {
		x.Arguments, x.Output = secret.Redact(x.Arguments), secret.Redact(x.Output)
		x.command = access.Command(x.Tool, x.Arguments)
		inv.addExchange(step, x)
	}
	for _, text := range step.Prose {
		inv.use(nil, text, step.Number, inProse)
	}
}

// Empty reports whether there is no file and no command to remember.
func (inv *Inventory) Empty() bool { return len(inv.sources) == 0 }

// Hint takes in what the agent is doing now.
func (inv *Inventory) Hint(text string) {
	inv.use(nil, text, inv.now, inCall)
}

// Visible takes in a part that stays in the request, and so needs no remembering.
func (inv *Inventory) Visible(p winnow.Part) {
	switch p.Kind {
	case winnow.KindCall:
		for _, text := range reduce.Strings(p.Text) {
			inv.show(text.Value)
		}
	case winnow.KindResult:
		inv.show(reduce.Unwrap(p.Text))
	default:
		inv.show(p.Text)
	}
}

func (inv *Inventory) show(text string) {
	eachName(text, func(word, _ string) {
		if n := inv.names[word]; n != nil {
			n.shown = true
		}
	})
	for line := range strings.Lines(text) {
		if key := keyOf(withoutGutter(line)); key != "" {
			inv.shown[key] = true
		}
	}
}
