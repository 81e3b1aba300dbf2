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
	null, _ := os.Stat(os.DevNull) // If there is no null device, f is not it.
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// acts reports whether a terminal might obey r as a command instead of showing it.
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

// plainJSON escapes the control characters that JSON allows inside strings, which
// leaves the value unchanged.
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

// say prints a line on standard error, after the command's name. The library's errors
// start with the same name, so it is taken out of them.
func (c *command) say(format string, args ...any) {
	fmt.Fprintln(c.stderr, "winnow:", plain(strings.ReplaceAll(fmt.Sprintf(format, args...), "winnow: ", "")))
}

// sayAll prints each line with say.
func (c *command) sayAll(lines []string) {
	for _, line := range lines {
		c.say("%s", line)
	}
}

// printBody prints a request. A file or a pipe gets its exact bytes, and a terminal
// gets its control characters escaped.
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

// plainWriter applies [plainJSON] to each write, which must hold whole characters.
type plainWriter struct{ io.Writer }

func (w plainWriter) Write(p []byte) (int, error) {
	if _, err := w.Writer.Write(plainJSON(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
