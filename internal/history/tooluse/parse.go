package tooluse

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxCommand is the longest command, in bytes, that is parsed. It is more
	// than a model writes in one reply.
	maxCommand = 1 << 20
	// maxFrames is the deepest stack on which parsing goes on: some hundreds of
	// nested constructs.
	maxFrames = 4000
)

// parse returns the statements of a command. It returns none if the command is
// malformed, past a limit, or plainly touches no file.
func parse(command string) []*syntax.Stmt {
	if len(command) > maxCommand || !mayTouchFile(command) {
		return nil
	}
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(command)}, "")
	if err != nil {
		return nil
	}
	return file.Stmts
}

// shallowReader fails when it is read from too deep a stack. The parser recurses
// without limit, and a stack overflow cannot be recovered from. Counting brackets
// beforehand would not do, since only the parser knows which are quoted; but it
// asks for input a kilobyte at a time, from wherever it has got to.
type shallowReader struct{ text *strings.Reader }

var errTooDeep = errors.New("nested too deeply")

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(p)
}

// mayTouchFile spares the parser the builds, searches and version control that
// make up most commands. It looks for a redirection or a telling word.
func mayTouchFile(command string) bool {
	piped := false // the last thing seen was a single |
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '>':
			target := strings.TrimLeft(command[i+1:], " ")
			if !strings.HasPrefix(target, "&1") && !strings.HasPrefix(target, "&2") && !strings.HasPrefix(target, "/dev/") {
				return true
			}
		case c == '|':
			piped = i == 0 || command[i-1] != '|'
		case isWordByte(c):
			start := i
			for i+1 < len(command) && isWordByte(command[i+1]) {
				i++
			}
			word := command[start : i+1]
			if p := programs[word]; p == changer || p == viewer && (!piped || strings.HasSuffix(word, "sed")) || gitChanges[word] {
				return true
			}
			piped = false
		}
	}
	return false
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

// literal returns the value of a word. Each part that needs a running shell,
// such as a variable or a pattern, becomes unknown.
func literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var b strings.Builder
	writeParts(&b, word.Parts, false)
	return b.String()
}

func writeParts(b *strings.Builder, parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			writeUnescaped(b, part.Value, quoted)
		case *syntax.DblQuoted:
			writeParts(b, part.Parts, true)
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				b.WriteString(unknown)
			}
			b.WriteString(part.Value)
		default:
			b.WriteString(unknown)
		}
	}
}

// writeUnescaped does not take square brackets for a pattern. In paths they are
// nearly always a web framework's, as in app/[id]/page.tsx.
func writeUnescaped(b *strings.Builder, s string, quoted bool) {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0):
			i++
			b.WriteByte(s[i])
		case !quoted && (c == '*' || c == '?' || c == '{'):
			b.WriteString(unknown)
		default:
			b.WriteByte(c)
		}
	}
}

// document returns the text of a here-document.
func document(body *syntax.Word) string {
	var b strings.Builder
	if body != nil {
		writeParts(&b, body.Parts, true)
	}
	return b.String()
}
