package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	null, _ := os.Stat(os.DevNull) // if there is none, it is not the same file
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// acts reports whether a terminal might obey r, where it should show it.
func acts(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plain makes text from a transcript, a file name or an error safe to print on one line.
func plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		if acts(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// plainJSON escapes the controls that JSON allows inside strings. The value is the same.
func plainJSON(raw []byte) []byte {
	out := make([]byte, 0, len(raw))
	for _, r := range string(raw) {
		if r > '~' && acts(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// say prints a line on standard error. The library's errors start with its name,
// which is also the command's, and once is enough.
func (c *command) say(format string, args ...any) {
	fmt.Fprintln(c.stderr, "winnow:", plain(strings.ReplaceAll(fmt.Sprintf(format, args...), "winnow: ", "")))
}

// printBody prints a request: exactly to a file or a pipe, and safely to a terminal.
func (c *command) printBody(raw []byte) error {
	if c.stdoutIsTerminal {
		raw = plainJSON(raw)
	}
	_, err := c.stdout.Write(raw)
	return err
}

func printJSON(w io.Writer, v any) error {
	raw, err := json.MarshalIndent(v, "", "  ")
	if err == nil {
		_, err = w.Write(append(plainJSON(raw), '\n'))
	}
	return err
}
