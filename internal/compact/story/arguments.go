package story

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/plaintext"
)

// arguments is the text in a call.
type arguments struct {
	all   []string
	edits []edit
}

// edit is a change to a file, in which the text before is replaced by the text after.
type edit struct {
	path, before, after string
	// whole says that after is all of the file.
	whole bool
}

func argumentsOf(x Exchange) arguments {
	var args arguments
	fields := plaintext.JSONStrings(x.Arguments)
	for _, f := range fields {
		args.all = append(args.all, f.Value)
	}
	changed := slices.DeleteFunc(slices.Clone(x.Files), func(a compaction.FileAccess) bool { return a.Op == compaction.FileRead })
	if len(changed) == 0 {
		return args
	}
	e := edit{path: changed[0].Path, whole: changed[0].Op == compaction.FileWrite}
	var before, after []string
	for _, f := range fields {
		switch {
		case strings.Contains(f.Value, "*** Begin Patch"):
			args.edits = append(args.edits, patchEdits(f.Value, changed)...)
			return args
		case x.command != "":
		case strings.Contains(f.Key, "old") || strings.Contains(f.Key, "search"):
			before = append(before, f.Value)
		case strings.Contains(f.Key, "new") || strings.Contains(f.Key, "replace") || strings.Contains(f.Key, "content") || strings.Contains(f.Key, "text"):
			after = append(after, f.Value)
		}
	}
	e.before, e.after = strings.Join(before, "\n"), strings.Join(after, "\n\n")
	if text, ok := hereDocument(x.command); ok {
		e.after = text
	}
	if e.before+e.after != "" {
		args.edits = append(args.edits, e)
	}
	return args
}

// hereStart matches the rest of the line that opens a here-document. Its group is the closing word.
var hereStart = regexp.MustCompile(`<<-?\s*['"\\]?(\w+).*\n`)

// hereDocument returns the first here-document in a shell command, and reports whether there is one.
func hereDocument(command string) (string, bool) {
	at := hereStart.FindStringSubmatchIndex(command)
	if at == nil {
		return "", false
	}
	word, start := command[at[2]:at[3]], at[1]
	end := start
	for line := range strings.Lines(command[start:]) {
		if strings.TrimSpace(line) == word {
			break
		}
		end += len(line)
	}
	return command[start:end], true
}

// patchEdits reads a patch in the format of apply_patch.
func patchEdits(patch string, changed []compaction.FileAccess) []edit {
	var edits []edit
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		_, path, ok := strings.Cut(header, " File: ")
		path = strings.TrimPrefix(strings.TrimSpace(path), "./")
		at := slices.IndexFunc(changed, func(a compaction.FileAccess) bool { return strings.HasSuffix(a.Path, path) })
		if !ok || at < 0 {
			continue
		}
		var before, after strings.Builder
		for line := range strings.Lines(body) {
			switch line[0] {
			case '-':
				before.WriteString(line[1:])
			case '+', ' ':
				after.WriteString(line[1:])
			default:
				after.WriteString("\n")
			}
		}
		edits = append(edits, edit{changed[at].Path, before.String(), after.String(), changed[at].Op == compaction.FileWrite})
	}
	return edits
}

// gist returns the short arguments, which tend to say what a call was about.
func (a arguments) gist() string {
	const short = 120
	brief := slices.DeleteFunc(slices.Clone(a.all), func(s string) bool { return len(s) > short })
	if len(brief) == 0 && len(a.all) > 0 {
		return a.all[0]
	}
	return strings.Join(brief, " ")
}
