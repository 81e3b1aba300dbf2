package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
)

func (inv *Inventory) addExchange(step Step, x Exchange) {
	for _, a := range x.Files {
		inv.touch(inv.title(a.Path), step.Number, a.Op != compaction.FileRead)
	}
	args := argumentsOf(x)
	output, _ := tooluse.Output(x.Output)
	inv.supersede(x, args, output)
	// Not every format can flag a failure. An editing tool then reports one in its first line.
	if first, _, _ := strings.Cut(output, "\n"); len(args.edits) > 0 && x.command == "" && len(plaintext.ErrorLines(first, 1)) > 0 {
		x.Failed = true
	}
	// The inventory lists files and shell commands, and leaves the results of other tools to the
	// story. The exception is plain text while files are being worked on, since it may be a search
	// that points into them.
	listed := len(x.Files) > 0 || x.command != "" || len(inv.heat) > 0 && !plaintext.IsJSON(output)
	if !x.Gone || !listed || tooluse.IsUntrusted(output) || plaintext.IsBinary(output) {
		for _, text := range args.all {
			inv.use(nil, text, step.Number, inCall)
		}
		if !x.Failed {
			inv.edit(args, step.Number, false)
		}
		return
	}
	reads := len(x.Files) > 0 && !slices.ContainsFunc(x.Files, func(a compaction.FileAccess) bool { return a.Op != compaction.FileRead })
	s := inv.sourceOf(x, args, reads, step.Number)
	for _, text := range args.all {
		inv.use(s, text, step.Number, inCall)
	}
	inv.see(s, output, step.Number)
	switch {
	case x.Failed:
	case reads:
		inv.addExcerpts(s, output, step.Number, false)
	case len(args.edits) > 0:
		inv.edit(args, step.Number, step.Gone)
	default:
		inv.addExcerpts(s, plaintext.Head(output, commandOutputBytes), step.Number, false)
	}
	if !s.File && step.Gone && len(args.edits) == 0 {
		for _, text := range args.all {
			if strings.Contains(text, "\n") || len(text) > titleBytes {
				inv.addExcerpts(s, text, step.Number, true)
			}
		}
	}
}

// supersede forgets the excerpts that a call has put out of date without saying what replaced them. It may
// have reverted a file or deleted it, or have read all of it and found it changed.
func (inv *Inventory) supersede(x Exchange, args arguments, output string) {
	if x.Failed {
		return
	}
	if tooluse.RevertsAll(x.command) {
		for _, s := range inv.sources {
			if s.Edited {
				s.forget(edit{whole: true})
			}
		}
	}
	for _, a := range x.Files {
		s := inv.byTitle[inv.title(a.Path)]
		switch {
		case s == nil:
		case a.Op == compaction.FileWrite && len(args.edits) == 0:
			s.forget(edit{whole: true})
		case a.Op == compaction.FileRead && Range(a) == "all" && len(output) > markBytes:
			var known strings.Builder
			for _, x := range s.excerpts {
				known.WriteString(strings.Join(x.lines, "\n") + "\n")
			}
			var now strings.Builder
			for line := range strings.Lines(output) {
				now.WriteString(withoutGutter(line))
			}
			s.forget(edit{before: known.String(), after: now.String()})
		}
	}
}

// sourceOf records the files of a call, and returns the source that the call's text belongs to.
// That is the file if the call had just one, and otherwise the call itself.
func (inv *Inventory) sourceOf(x Exchange, args arguments, reads bool, step int) *source {
	var s *source
	for _, a := range slices.Backward(x.Files) {
		switch s = inv.source(inv.title(a.Path), true, step); {
		case x.Failed:
		case a.Op == compaction.FileRead:
			s.Ranges, s.Mark = withRange(s.Ranges, Range(a)), x.Mark
		default:
			s.Edited = true
		}
	}
	if reads && len(x.Files) == 1 || !reads && s != nil && (x.command == "" || len(args.edits) > 0) {
		return s
	}
	s = inv.source(commandTitle(x, args), false, step)
	if len(x.Output) > markBytes {
		s.Mark = x.Mark
	}
	s.read = s.read[:0]
	for _, a := range x.Files {
		s.read = append(s.read, inv.title(a.Path))
	}
	return s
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
		title := inv.title(e.path)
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

func commandTitle(x Exchange, args arguments) string {
	if command := strings.TrimSpace(x.command); command != "" {
		return plaintext.Line(OneLine(command), titleBytes)
	}
	return plaintext.Line(cmp.Or(x.Tool, "(a tool)")+" "+args.gist(), titleBytes/2)
}

// Range describes the lines that a read covered, such as "1-80" or "all".
func Range(a compaction.FileAccess) string {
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
	if r == "all" || slices.Contains(ranges, "all") {
		return []string{"all"}
	}
	ranges = append(slices.DeleteFunc(slices.Clone(ranges), func(o string) bool { return o == r }), r)
	return ranges[max(len(ranges)-keptRanges, 0):]
}
