package strategies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/compact/story"
	"github.com/winnow/winnow/internal/plaintext"
)

// unusedSteps is how many steps a file goes untouched before its reads are stale.
const unusedSteps = 20

// read returns the files of the call, and reports whether the call succeeded and only read them.
func (e *exchange) read() ([]winnow.FileAccess, bool) {
	changes := slices.ContainsFunc(e.files, func(a winnow.FileAccess) bool { return a.Op != winnow.FileRead })
	return e.files, len(e.files) > 0 && !changes && !e.output.Error
}

// laterUse is what the steps after some point did with a file.
type laterUse struct {
	changed bool
	// step is the last step that touched the file.
	step int
	// reads are the later reads whose output the history still holds whole.
	reads []laterRead
}

type laterRead struct {
	winnow.FileAccess
	bytes int
}

// covers reports whether this later read shows all that the earlier read a did, given the size of
// that read's output. A much shorter output is taken for a notice, such as "file unchanged".
func (r laterRead) covers(a winnow.FileAccess, bytes int) bool {
	return !r.Partial && max(r.From, 1) <= max(a.From, 1) && (r.To == 0 || a.To != 0 && a.To <= r.To) && r.bytes >= bytes*4/5
}

// keptReads bounds the later reads of one file that are compared with each earlier one.
const keptReads = 32

// snip carries out the Snip stage. It replaces the file reads that are out of date with stubs.
func (l *ladder) snip() {
	files := map[string]*laterUse{}
	l.eachOutput(0, func(step int, at winnow.Output, e *exchange) {
		if reads, ok := e.read(); ok && !l.isRecent(step) && !e.held {
			why, now := "", len(l.live)-1
			if l.live[step].gathered {
				now = step // However long ago it was read, the answer may still need it.
			}
			for _, a := range reads {
				if why = files[a.Path].stale(a, len(l.output(at).Text), step, now); why == "" {
					break
				}
			}
			if why != "" {
				l.stubRead(at, e, why)
			}
		}
		for _, a := range e.files {
			if files[a.Path] == nil {
				files[a.Path] = &laterUse{step: step}
			}
			switch f, p := files[a.Path], l.output(at); {
			case p.Error:
			case a.Op != winnow.FileRead:
				f.changed = true
			case p.Ref == "" && len(f.reads) < keptReads:
				f.reads = append(f.reads, laterRead{a, len(p.Text)})
			}
		}
	})
}

// stale says why a read that was made at one step is out of date by the step now. It returns "" if
// the read is still good.
func (f *laterUse) stale(a winnow.FileAccess, bytes, step, now int) string {
	if f == nil {
		f = &laterUse{step: step}
	}
	switch {
	case slices.ContainsFunc(f.reads, func(r laterRead) bool { return r.covers(a, bytes) }):
		return "read again later"
	case f.changed:
		return "changed since"
	case now-f.step >= unusedSteps:
		return "long unused"
	}
	return ""
}

// collapse carries out the ContextCollapse stage. It replaces every file read before the newest
// step with a stub.
func (l *ladder) collapse() {
	l.eachOutput(1, func(_ int, at winnow.Output, e *exchange) {
		if _, ok := e.read(); ok && !e.held {
			l.stubRead(at, e, "collapsed into the digest")
		}
	})
}

// stubRead replaces a read with its paths, ranges and hash.
func (l *ladder) stubRead(at winnow.Output, e *exchange, why string) {
	var paths []string
	for _, a := range e.files {
		paths = append(paths, a.Path+", lines "+story.Range(a))
	}
	removed := fmt.Sprintf("read of %s removed, ", plaintext.Line(strings.Join(paths, "; "), 300))
	if strings.HasPrefix(l.output(at).Text, "["+removed) {
		return // Giving a stub another reason is not worth losing the cache.
	}
	note := removed + why
	if l.Keep(e.output) == "" {
		note += "; hash " + cmp.Or(e.output.Ref, archive.Ref(e.output.Text))
	}
	// A command that reads a file among other things may report a failure too.
	failures := ""
	if slices.ContainsFunc(e.files, func(a winnow.FileAccess) bool { return a.Partial }) {
		failures = strings.Join(append([]string{""}, plaintext.ErrorLines(l.output(at).Text, 2)...), "\n")
	}
	e.cut = l.cut(at, "", note, failures) || e.cut
}
