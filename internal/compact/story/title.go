package story

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// habits knows the arguments that a tool is given alike in every call, such as a working directory.
type habits struct {
	// calls counts the calls of each tool, and uses counts those that have an argument with one value.
	calls map[string]int
	uses  map[argument]int
	// told has the arguments that have been told once.
	told map[argument]bool
	// moved is how the last command began, if it began by changing the directory.
	moved string
}

type argument struct{ tool, key, value string }

func habitsOf(steps []history.Step) *habits {
	h := &habits{calls: map[string]int{}, uses: map[argument]int{}, told: map[argument]bool{}}
	for _, s := range steps {
		for _, out := range s.Outputs {
			h.calls[out.Call.Name]++
			for key, value := range gjson.Parse(out.Call.Text).ForEach {
				h.uses[argument{out.Call.Name, key.Str, value.Raw}]++
			}
		}
	}
	return h
}

// repeats reports whether an argument is in every call of its tool, and has been told already.
func (h *habits) repeats(a argument) bool {
	const least = 4
	told := h.told[a]
	h.told[a] = true
	return told && h.uses[a] >= least && h.uses[a] == h.calls[a.tool]
}

// title puts a call on one line: the tool, and then its arguments as key=value. Long values come
// last, so that shortening the line costs them first.
func (h *habits) title(call llm.Part) string {
	const shortValue = 120
	short, long := []string{cmp.Or(plaintext.Line(call.Name, nameBytes), "(a tool)")}, []string(nil)
	script := tooluse.Command(call.Name, call.Text)
	if !strings.HasPrefix(call.Text, "{") || !gjson.Valid(call.Text) {
		return plaintext.Line(plaintext.Redact(short[0]+" "+cmp.Or(h.command(script), call.Text)), mostBytes)
	}
	var usual []string
	for key, value := range gjson.Parse(call.Text).ForEach {
		pair := key.Str + "=" + cmp.Or(value.Str, value.Raw)
		switch isScript := script != "" && (value.Str == script || value.IsArray()); {
		case isScript:
			pair = key.Str + "=" + h.command(script)
		case script != "" && (value.Type == gjson.Number || key.Str == "description" && len(script) <= shortValue):
			// A limit on time or output says nothing of what was done, and a short command explains itself.
			continue
		case h.repeats(argument{call.Name, key.Str, value.Raw}):
			usual = append(usual, pair)
			continue
		}
		if len(pair) <= shortValue {
			short = append(short, pair)
		} else {
			long = append(long, pair)
		}
	}
	if len(short)+len(long) == 1 {
		long = usual
	}
	title := strings.Join(append(short, long...), " ")
	if tooluse.KeepsTodos(call.Name) || tooluse.ProposesPlan(call.Name) || tooluse.AsksUser(call.Name) {
		return plaintext.Line(title, len(title))
	}
	return plaintext.Line(plaintext.Redact(title), mostBytes)
}

// command puts a script on one line. It leaves out a change of directory that the last script made too.
func (h *habits) command(script string) string {
	move, rest, found := strings.Cut(OneLine(script), " && ")
	if !found || !strings.HasPrefix(move, "cd /") {
		return OneLine(script)
	}
	if move == h.moved {
		return rest
	}
	h.moved = move
	return move + " && " + rest
}

// shortPath returns the last parts of a path, which tell one file from another. The inventory has all of it.
func shortPath(file string) string {
	const kept = 3
	if parts := strings.Split(file, "/"); len(parts) > kept+2 {
		return "…/" + strings.Join(parts[len(parts)-kept:], "/")
	}
	return file
}

// OneLine joins the lines of a shell script with semicolons. With only spaces between them, one
// command would read as the arguments of another.
func OneLine(script string) string {
	var commands []string
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		if line = strings.TrimSpace(line); line != "" {
			commands = append(commands, line)
		}
	}
	return strings.Join(commands, "; ")
}
