package access

import "strings"

// patchHeaders introduce a file in the format of apply_patch.
var patchHeaders = map[string]Op{
	"*** Update File": Edit,
	"*** Add File":    Write,
	"*** Delete File": Write,
	"*** Move to":     Write,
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
			l.add(dir, Access{Path: strings.TrimSpace(name), Op: op})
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
				l.add(dir, Access{Path: before, Op: Write})
			case before == "/dev/null":
				l.add(dir, Access{Path: after, Op: Write})
			default:
				l.add(dir, Access{Path: after, Op: Edit})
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
