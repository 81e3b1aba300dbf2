// Package inventory chooses what a digest remembers of removed steps without a
// model: a log of what happened, and for each file and command the names and
// excerpts that the agent is likeliest to need again.
//
// The evidence is the agent's own behaviour. What it has typed it tends to type
// again, it edits the files that it has lately edited, and it works on the lines
// that hold the names that it has lately used.
package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/clip"
	"github.com/winnow/winnow/internal/digest"
)

// Step is one step of the history. Those that stay are evidence of what matters.
type Step struct {
	Number int
	// Gone says that the whole step is being removed, and Log that it needs a line in the log.
	Gone, Log           bool
	Thought, Said, User []string
	Exchanges           []Exchange
}

// Exchange is a call and its output.
type Exchange struct {
	Tool, Arguments string
	Files           []winnow.FileAccess
	Failed          bool
	// Gone says that the output is being removed. Only then are Output and Mark set.
	Gone         bool
	Output, Mark string
}

// Inventory gathers candidates for the next digest.
type Inventory struct {
	digest digest.Digest
	count  func(string) int
	// now is the number of the newest step.
	now int

	sources  []*source
	byTitle  map[string]*source
	names    map[string]*name
	ordered  []*name // as first met, so that ties fall the same way every time
	excerpts []*excerpt
	// shown has the lines that the request shows without the digest's excerpts.
	shown map[string]bool
	// heat has the sources that any step used, whether or not it stays.
	heat map[string]*heat
}

type source struct {
	digest.Source
	excerpts []*excerpt
	// chosen says that its heading has been paid for.
	chosen bool
	// cost is the tokens of its heading, once counted.
	cost int
}

// heat is when a file was last touched and last changed, by step.
type heat struct{ touched, changed int }

// New starts from what a digest remembers. count measures text in tokens.
func New(d digest.Digest, count func(string) int) *Inventory {
	inv := &Inventory{
		digest: d, count: count, now: d.Steps,
		byTitle: map[string]*source{}, names: map[string]*name{}, shown: map[string]bool{}, heat: map[string]*heat{},
	}
	inv.digest.Log = slices.Clone(d.Log)
	for _, was := range slices.Backward(d.Sources) {
		s := inv.source(was.Title, was.File, was.Step)
		s.Ranges, s.Edited, s.Mark = was.Ranges, was.Edited, was.Mark
		inv.touch(was.Title, was.Step, was.Edited)
		inv.recallNames(s, was)
		for _, text := range was.Saw {
			inv.see(s, text, was.Step)
			inv.addExcerpts(s, text, was.Step, false)
		}
		for _, text := range was.Wrote {
			inv.use(s, text, was.Step, oldWriting)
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

func (inv *Inventory) touch(title string, step int, changed bool) {
	h := inv.heat[title]
	if h == nil {
		h = &heat{}
		inv.heat[title] = h
	}
	if h.touched = max(h.touched, step); changed {
		h.changed = max(h.changed, step)
	}
}

const (
	// talkTitle is the source of names that came up in no call.
	talkTitle = "(the conversation)"
	// titleBytes is the most of a path or a command that a title holds.
	titleBytes = 200
)

// Add takes in a step. Steps must come oldest first.
func (inv *Inventory) Add(step Step) {
	inv.now = max(inv.now, step.Number)
	talk := inv.source(talkTitle, false, 0)
	for _, x := range step.Exchanges {
		inv.addExchange(step, x)
	}
	if step.Gone {
		talk.Step = step.Number
	}
	for _, text := range slices.Concat(step.Said, step.Thought) {
		inv.use(talk, text, step.Number, saying)
	}
	for _, text := range step.User {
		inv.use(talk, text, step.Number, asking)
	}
	if step.Log {
		inv.digest.Log = append(inv.digest.Log, logEntry(step))
	}
}

// Hint takes in what the agent is doing now.
func (inv *Inventory) Hint(text string) {
	inv.use(inv.source(talkTitle, false, 0), text, inv.now, calling)
}

func (inv *Inventory) addExchange(step Step, x Exchange) {
	for _, a := range x.Files {
		inv.touch(clip.Line(a.Path, titleBytes), step.Number, a.Op != winnow.FileRead)
	}
	args := argumentsOf(x)
	if !x.Gone {
		for _, text := range args.all {
			inv.use(nil, text, step.Number, calling)
		}
		if !x.Failed {
			inv.edit(args, step.Number, false)
		}
		return
	}
	command := access.Command(x.Tool, x.Arguments)
	var s *source
	for _, a := range slices.Backward(x.Files) {
		s = inv.source(clip.Line(a.Path, titleBytes), true, step.Number)
		if x.Failed {
			continue
		}
		if s.Edited = s.Edited || a.Op != winnow.FileRead; a.Op == winnow.FileRead {
			s.Ranges, s.Mark = withRange(s.Ranges, Range(a)), x.Mark
		}
	}
	reads := s != nil && !slices.ContainsFunc(x.Files, func(a winnow.FileAccess) bool { return a.Op != winnow.FileRead })
	if s == nil || len(x.Files) > 1 && reads || command != "" && !reads && len(args.edits) == 0 {
		s = inv.source(titleOf(x, command, args), false, step.Number)
		if len(x.Output) > markBytes {
			s.Mark = x.Mark
		}
	}
	for _, text := range args.all {
		inv.use(s, text, step.Number, calling)
	}
	output := readable(x.Output)
	inv.see(s, output, step.Number)
	switch {
	case x.Failed:
	case reads:
		inv.addExcerpts(s, output, step.Number, false)
	case len(args.edits) > 0:
		inv.edit(args, step.Number, step.Gone)
	default:
		inv.addExcerpts(s, clip.Head(output, commandOutputBytes), step.Number, false)
	}
	if !s.File && step.Gone && len(args.edits) == 0 {
		for _, text := range args.all {
			if text != s.Title {
				inv.addExcerpts(s, text, step.Number, true)
			}
		}
	}
}

const (
	// markBytes is the length of output from which a reference to it is worth its tokens.
	markBytes = 400
	// commandOutputBytes is how much of a command's output is considered for excerpts.
	commandOutputBytes = 16 << 10
)

// edit brings the excerpts of files up to date with a call that changed them.
func (inv *Inventory) edit(args arguments, step int, gone bool) {
	for _, e := range args.edits {
		title := clip.Line(e.path, titleBytes)
		if inv.byTitle[title] == nil && !gone {
			continue
		}
		s := inv.source(title, true, 0)
		s.forget(e)
		if gone {
			inv.addExcerpts(s, e.after, step, true)
		}
	}
}

func titleOf(x Exchange, command string, args arguments) string {
	if command = strings.TrimSpace(command); command != "" {
		return clip.Line(command, titleBytes)
	}
	return clip.Line(cmp.Or(x.Tool, "(a tool)")+" "+args.gist(), titleBytes/2)
}

// Range describes the lines of a read.
func Range(a winnow.FileAccess) string {
	switch {
	case a.To > 0:
		return fmt.Sprintf("%d-%d", max(a.From, 1), a.To)
	case a.From > 1:
		return fmt.Sprintf("%d-end", a.From)
	case a.Partial:
		return "some"
	}
	return "all"
}

// keptRanges is how many of a file's latest reads are listed.
const keptRanges = 3

func withRange(ranges []string, r string) []string {
	if r == "all" {
		return []string{r}
	}
	ranges = append(slices.DeleteFunc(slices.Clone(ranges), func(o string) bool { return o == r }), r)
	return ranges[max(len(ranges)-keptRanges, 0):]
}

// Visible takes in a part that stays in the request, and so needs no remembering.
func (inv *Inventory) Visible(p winnow.Part) {
	switch p.Kind {
	case winnow.KindCall:
		for _, text := range stringsIn(p.Text) {
			inv.show(text.value)
		}
	case winnow.KindResult:
		inv.show(readable(p.Text))
	default:
		inv.show(p.Text)
	}
}

func (inv *Inventory) show(text string) {
	eachName(text, func(word string, _ bool) {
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
