package story

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// Step is one step of the history. A step that stays in the request is added too, because it shows
// what the agent is working on.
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
	Files           []compaction.FileAccess
	Failed          bool
	// Gone says that the output is being removed. Only then is Mark set, and Output too unless the
	// call used a file.
	Gone         bool
	Output, Mark string

	// command is the shell command of the call, if it has one.
	command string
}

// Inventory chooses what a digest remembers of files and commands: for each, the names and the excerpts
// that the agent is likeliest to need again.
//
// The choice rests on the agent's own behaviour. An agent tends to type again what it has typed
// before. It edits the files that it has lately edited, and works on lines that hold the names it
// has lately used.
//
// Make one from the last digest, add every step to it, tell it what the request still shows, and then
// let it choose.
type Inventory struct {
	count func(string) int
	// now is the number of the newest step.
	now int

	sources  []*source
	byTitle  map[string]*source
	names    map[string]*name
	ordered  []*name // The names in the order in which they were met, so that ties always fall the same way.
	excerpts []*excerpt
	// shown has the lines that the request shows without the digest's excerpts.
	shown map[string]bool
	// heat has an entry for each file that any step used, whether or not that step stays. paths
	// lists the titles of those files under their base names.
	heat  map[string]heat
	paths map[string][]string
	// texts counts the texts that names were taken from.
	texts int
}

type source struct {
	digest.Source
	excerpts []*excerpt
	// holding finds the excerpts that hold a line. Only the first few excerpts are in it, and
	// indexed says how many.
	holding map[string][]*excerpt
	indexed int
	// read has the files that a command read, if there were several.
	read   []string
	warmth float64
	// chosen says that the source will be listed, so the tokens of its heading are already counted
	// as spent.
	chosen bool
	// cost is the tokens in its heading, or 0 until they are counted.
	cost int
}

// NewInventory returns an inventory of what a digest already remembers. The function count measures a text
// in tokens.
func NewInventory(d digest.Digest, count func(string) int) *Inventory {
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
			for _, a := range tooluse.InShell(was.Title) {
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

// Add records a step. Steps must be added oldest first.
func (inv *Inventory) Add(step Step) {
	inv.now = max(inv.now, step.Number)
	for _, x := range step.Exchanges {
		x.Arguments, x.Output = plaintext.Redact(x.Arguments), plaintext.Redact(x.Output)
		x.command = tooluse.Command(x.Tool, x.Arguments)
		inv.addExchange(step, x)
	}
	for _, text := range step.Prose {
		inv.use(nil, text, step.Number, inProse)
	}
}

// Empty reports whether there is no file and no command to remember.
func (inv *Inventory) Empty() bool { return len(inv.sources) == 0 }

// Hint records a description of what the agent is doing now, and favours the names in it.
func (inv *Inventory) Hint(text string) {
	inv.use(nil, text, inv.now, inCall)
}

// Visible records a part that stays in the request, so that the digest does not repeat it.
func (inv *Inventory) Visible(p llm.Part) {
	switch p.Kind {
	case llm.KindCall:
		for _, text := range plaintext.JSONStrings(p.Text) {
			inv.show(text.Value)
		}
	case llm.KindResult:
		output, _ := tooluse.Output(p.Text)
		inv.show(output)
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
