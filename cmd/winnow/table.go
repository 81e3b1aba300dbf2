package main

import (
	"strings"
	"unicode/utf8"
)

// table lays out rows in columns. It makes every cell safe for a terminal.
type table struct {
	// align has a letter for each column: 'l' aligns it to the left, and 'r' to the right.
	align string
	rows  [][]string
}

// add adds a row.
func (t *table) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = plain(cell)
	}
	t.rows = append(t.rows, row)
}

func (t *table) String() string {
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, row := range t.rows {
		var line string
		for i, cell := range row {
			if pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); t.align[i] == 'r' {
				line += pad + cell + "  "
			} else {
				line += cell + pad + "  "
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// bar draws a share as a bar. It ends in an arrow if the part is more than the whole.
func bar(part, whole int) string {
	const width = 20
	if part > whole {
		return strings.Repeat("█", width-1) + "▶"
	}
	full := (part*width + whole/2) / max(whole, 1)
	return strings.Repeat("█", full) + strings.Repeat("·", width-full)
}
