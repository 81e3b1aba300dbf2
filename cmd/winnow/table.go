package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// table lays out rows in columns. It makes every cell safe for a terminal.
type table struct {
	// align has an 'l' or an 'r' for each column.
	align string
	rows  [][]string
}

// add adds a row. An int is written with separators.
func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if n, ok := cell.(int); ok {
			cell = grouped(n)
		}
		row[i] = plain(fmt.Sprint(cell))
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

func grouped(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// counted returns a number with its noun, such as "1 call" or "1,200 calls".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func percent(part, whole int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// bar draws a share, with a mark at its end if there is more than the whole.
func bar(part, whole int) string {
	const width = 20
	if part > whole {
		return strings.Repeat("█", width-1) + "▶"
	}
	full := (part*width + whole/2) / max(whole, 1)
	return strings.Repeat("█", full) + strings.Repeat("·", width-full)
}
