package strategies

import (
	"fmt"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/clip"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/inventory"
)

const (
	// An old output keeps this many bytes of its ends. A file read keeps more, as
	// it is likelier to be quoted and Snip will judge it later.
	outputBytes, readBytes = 1200, 2400
	// errorLines is how many lines that report an error are kept from a cut middle.
	errorLines = 6
)

// reduce is BudgetReduce.
func (l *ladder) reduce() {
	// A repeat points at the later copy, because the earlier one is folded first.
	later := map[string]string{}
	l.eachOutput(0, func(step int, at winnow.Output, e *exchange) {
		p := l.output(at)
		tool, repeated := later[p.Text]
		later[p.Text] = e.call.Name
		if l.isRecent(step) || p.Ref != "" {
			return
		}
		if repeated && len(p.Media) == 0 {
			l.cut(at, "", "same as a later output of "+clip.Line(tool, 64), "")
			return
		}
		size := outputBytes
		if _, ok := e.read(); ok {
			size = readBytes
		}
		head, middle, tail := clip.Ends(p.Text, size)
		note := withMedia(p, fmt.Sprintf("%d bytes removed", len(middle)))
		if middle == "" {
			head, note = head+"\n", "media removed"
		}
		if errors := inventory.Errors(middle, errorLines); len(errors) > 0 && size == outputBytes {
			tail = "\n" + strings.Join(errors, "\n") + "\n[…]" + tail
		}
		e.cut = l.cut(at, head, note, tail)
	})
	l.removeMedia()
	l.removeNudges(l.older(l.recent))
}

// removeMedia takes old images and documents out of the user's messages, but for the newest.
func (l *ladder) removeMedia() {
	newest := true
	for i := len(l.live) - 1; i >= 0; i-- {
		s := l.outline.Steps[i]
		for at := s.End - 1; at >= s.Reply; at-- {
			m, words := l.Messages[at], false
			for j, p := range m.Parts {
				words = words || p.Kind == winnow.KindMedia || p.Kind == winnow.KindText && !m.ToolOutput
				if p.Kind == winnow.KindMedia && !newest && !l.isRecent(i) {
					l.set(at, j, winnow.Part{Kind: winnow.KindText, Text: history.MediaRemoved})
				}
			}
			newest = newest && (!words || m.Role != winnow.RoleUser || m.Nudge)
		}
	}
}
