package inventory

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
)

// arguments is the text in a call.
type arguments struct {
	all   []string
	edits []edit
}

// edit is a change to a file: before is replaced by after.
type edit struct {
	path, before, after string
	// whole says that after is all of the file.
	whole bool
}

type field struct{ key, value string }

// stringsIn returns the strings in a JSON object, or else the text itself.
func stringsIn(text string) []field {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return []field{{value: text}}
	}
	var fields []field
	var walk func(key string, v gjson.Result, depth int)
	walk = func(key string, v gjson.Result, depth int) {
		const deepest = 8 // each level reads its text again
		if v.Type == gjson.String && v.Str != "" {
			fields = append(fields, field{key, v.Str})
		} else if v.Type == gjson.JSON && depth < deepest {
			v.ForEach(func(k, item gjson.Result) bool {
				if k.Type == gjson.String {
					walk(strings.ToLower(k.Str), item, depth+1)
				} else {
					walk(key, item, depth+1)
				}
				return true
			})
		}
	}
	walk("", gjson.Parse(text), 0)
	return fields
}

// readable undoes the JSON that some harnesses wrap a text in. Data whose keys
// matter is left as it is.
func readable(output string) string {
	fields := stringsIn(output)
	if at := slices.IndexFunc(fields, func(f field) bool { return len(f.value) > len(output)/2 }); at >= 0 {
		return fields[at].value
	}
	return output
}

func argumentsOf(x Exchange) arguments {
	var args arguments
	fields := stringsIn(x.Arguments)
	for _, f := range fields {
		args.all = append(args.all, f.value)
	}
	changed := slices.DeleteFunc(slices.Clone(x.Files), func(a winnow.FileAccess) bool { return a.Op == winnow.FileRead })
	if len(changed) == 0 {
		return args
	}
	e := edit{path: changed[0].Path, whole: changed[0].Op == winnow.FileWrite}
	var before, after []string
	for _, f := range fields {
		switch {
		case strings.Contains(f.value, "*** Begin Patch"):
			args.edits = append(args.edits, patchEdits(f.value, changed)...)
			return args
		case x.command != "":
		case strings.Contains(f.key, "old") || strings.Contains(f.key, "search"):
			before = append(before, f.value)
		case strings.Contains(f.key, "new") || strings.Contains(f.key, "replace") || strings.Contains(f.key, "content") || strings.Contains(f.key, "text"):
			after = append(after, f.value)
		}
	}
	e.before, e.after = strings.Join(before, "\n"), strings.Join(after, "\n\n")
	if _, heredoc, ok := strings.Cut(x.command, "\n"); ok && strings.Contains(x.command, "<<") {
		e.after = heredoc
	}
	if e.before+e.after != "" {
		args.edits = append(args.edits, e)
	}
	return args
}

// patchEdits reads a patch in the format of apply_patch.
func patchEdits(patch string, changed []winnow.FileAccess) []edit {
	var edits []edit
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		_, path, ok := strings.Cut(header, " File: ")
		path = strings.TrimPrefix(strings.TrimSpace(path), "./")
		at := slices.IndexFunc(changed, func(a winnow.FileAccess) bool { return strings.HasSuffix(a.Path, path) })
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
		edits = append(edits, edit{changed[at].Path, before.String(), after.String(), changed[at].Op == winnow.FileWrite})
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
