package tooluse

import (
	"strconv"

	"github.com/winnow/winnow/compaction"
)

// lines is a selection of a text's lines, with the meaning that the same fields
// have in [compaction.FileAccess]. Its zero value is the whole text.
type lines struct {
	from, to int
	partial  bool
}

// someLines is a selection about which nothing is known.
var someLines = lines{partial: true}

// maxLine is low enough that the sum of two line numbers fits any int.
const maxLine = 1<<30 - 1

// between selects the lines from one number to another; zero leaves that end open.
func between(from, to int) lines {
	if from < 0 || to < 0 || from > maxLine || to > maxLine || to > 0 && to < from {
		return someLines
	}
	if to > 0 {
		from = max(from, 1)
	}
	return lines{from: from, to: to}
}

// counted selects n lines, starting at from.
func counted(from, n int) lines {
	if from < 0 || n <= 0 {
		return someLines
	}
	return between(from, max(from, 1)+n-1)
}

// then narrows l by a selection that is made from its output.
func (l lines) then(next lines) lines {
	if l.partial {
		return l
	}
	skipped := max(l.from-1, 0)
	from, to := l.from, l.to
	if next.from > 0 {
		from = skipped + next.from
	}
	if next.to > 0 && (to == 0 || skipped+next.to < to) {
		to = skipped + next.to
	}
	out := between(from, to)
	out.partial = out.partial || next.partial
	return out
}

func (l lines) of(path string) compaction.FileAccess {
	return compaction.FileAccess{Path: path, Op: compaction.FileRead, From: l.from, To: l.to, Partial: l.partial}
}

// number returns the line number or count in s, or -1 if it holds none.
func number(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil || n < 0 || n > maxLine {
		return -1
	}
	return n
}
