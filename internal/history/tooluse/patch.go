package tooluse

import (
	"strings"

	"github.com/winnow/winnow/compaction"
)

// patchHeaders introduce a file in the format of apply_patch.
var patchHeaders = map[string]compaction.FileOp{
	"*** Update File": compaction.FileEdit,
	"*** Add File":    compaction.FileWrite,
	"*** Delete File": compaction.FileWrite,
	"*** Move to":     compaction.FileWrite,
}

// addPatch adds the files that a patch changes. It is in the format of
// apply_patch, or a unified diff.
func (l *list) addPatch(dir, patch string) {
	if !strings.HasPrefix(strings.TrimSpace(patch), "*** ") {
		l.addDiff(dir, patch)
		return
	}
	for line := range strings.Lines(patch) {
		header, name, _ := strings.Cut(line, ":")
		if op, ok := patchHeaders[header]; ok {
			l.add(dir, compaction.FileAccess{Path: strings.TrimSpace(name), Op: op})
		}
	}
}

// addDiff wants all three lines of a header in a row, since changed lines can
// look like the first two.
func (l *list) addDiff(dir, diff string) {
	var first, second string
	for line := range strings.Lines(diff) {
		if strings.HasPrefix(first, "--- ") && strings.HasPrefix(second, "+++ ") && strings.HasPrefix(line, "@@") {
			switch before, after := diffName(first, "a/"), diffName(second, "b/"); {
			case after == "/dev/null":
				l.add(dir, compaction.FileAccess{Path: before, Op: compaction.FileWrite})
			case before == "/dev/null":
				l.add(dir, compaction.FileAccess{Path: after, Op: compaction.FileWrite})
			default:
				l.add(dir, compaction.FileAccess{Path: after, Op: compaction.FileEdit})
			}
		}
		first, second = second, line
	}
}

// diffName returns the path in a header line, less git's prefix and any time.
func diffName(line, prefix string) string {
	name, _, _ := strings.Cut(line[len("--- "):], "\t")
	return strings.TrimPrefix(strings.TrimSpace(name), prefix)
}
