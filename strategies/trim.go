package strategies

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// These are the bytes that an old output is cut to. A file read keeps more, because the agent
	// is likelier to quote it, and because Snip removes it once it is out of date.
	outputBytes, readBytes = 1200, 2400
	// noteBytes is more than the note in a stub takes.
	noteBytes = 200
)

// trim carries out the BudgetReduce stage. It shortens old outputs, and removes old media and
// nudges.
func (l *ladder) trim() {
	// A repeat points at the later copy, because the earlier one is folded first.
	later := map[string]string{}
	l.eachOutput(0, func(step int, at winnow.Output, e *exchange) {
		p := l.output(at)
		tool, repeated := later[p.Text]
		later[p.Text] = e.call.Name
		size := outputBytes
		if _, ok := e.read(); ok {
			size = readBytes
		}
		// A stub is cut again only if it is still long, as one that the last resort made can be.
		if l.isRecent(step) || e.held || p.Ref != "" && len(p.Text) <= size+noteBytes {
			return
		}
		if repeated && len(p.Media) == 0 {
			l.cut(at, "", "same as a later output of "+plaintext.Line(tool, 64), "")
			return
		}
		if l.live[step].gathered {
			return
		}
		head, note, tail := l.Shorten(e.call, l.Original(p), size)
		switch {
		case note == "":
			head += "\n"
		case l.Fleeting:
			head, note, tail = "", "removed", ""
		}
		e.cut = l.cut(at, head, history.CutNote(note, len(p.Media)), tail)
	})
	l.removeMedia()
	l.removeNudges(l.older(l.recent))
}

// removeMedia takes images and documents out of the older steps. It leaves those that the user sent
// in their newest message.
func (l *ladder) removeMedia() {
	newest := true
	for i := len(l.live) - 1; i >= 0; i-- {
		s := l.outline.Steps[i]
		for at := s.End - 1; at >= s.Reply; at-- {
			m, words := l.Messages[at], false
			for j, p := range m.Parts {
				output := m.ToolOutput || p.ToolOutput
				words = words || !output && (p.Kind == winnow.KindMedia || p.Kind == winnow.KindText)
				if p.Kind == winnow.KindMedia && (output || !newest) && !l.isRecent(i) && !l.live[i].gathered {
					l.set(at, j, winnow.Part{Kind: winnow.KindText, Text: history.MediaRemoved, ToolOutput: p.ToolOutput})
				}
			}
			newest = newest && (!words || m.Role != winnow.RoleUser || m.Nudge)
		}
	}
}
