package tooluse

import (
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// arguments holds the members of a JSON object under their folded names.
type arguments map[string]gjson.Result

// parseArguments returns nil if raw is not an object. Hosted tools keep their
// arguments one level down, and these are brought up.
func parseArguments(raw string) arguments {
	if !strings.HasPrefix(strings.TrimSpace(raw), "{") {
		return nil
	}
	args := arguments{}
	args.read(gjson.Parse(raw))
	if inner := args.get("action", "operation"); inner.IsObject() {
		args.read(inner)
	}
	return args
}

func (a arguments) read(object gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null {
			a[fold(key.Str)] = value
		}
		return true
	})
}

// fold makes file_path, filePath and FilePath the same name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if isJoiner(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func isJoiner(r rune) bool { return r == '_' || r == '-' || r == ' ' }

// get returns the value of the first of the names that is present.
func (a arguments) get(names ...string) gjson.Result {
	for _, name := range names {
		if value, ok := a[name]; ok {
			return value
		}
	}
	return gjson.Result{}
}

func (a arguments) text(names ...string) string { return a.get(names...).Str }

// texts returns the elements of an array, or a lone value, as strings.
func texts(value gjson.Result) []string {
	var out []string
	value.ForEach(func(_, element gjson.Result) bool {
		out = append(out, element.String())
		return true
	})
	return out
}

// path returns the one file that is named. A file in a hosted repository is put
// under that repository and revision, so that no other README is taken for it.
func (a arguments) path() string {
	name := a.text("filepath", "path", "absolutepath", "targetfile", "filename", "file",
		"notebookpath", "targetnotebook", "relativepath", "relativeworkspacepath")
	repo := a.text("repo", "repository")
	if name == "" || repo == "" {
		return name
	}
	if owner := a.text("owner"); owner != "" {
		repo = owner + "/" + repo
	}
	if revision := a.text("sha", "commit", "ref", "branch"); revision != "" {
		repo += "@" + revision
	}
	return repo + "/" + name
}

// files returns the arguments for each file of a call that may name several.
func (a arguments) files() []arguments {
	if a.path() != "" {
		return []arguments{a}
	}
	var out []arguments
	a.get("paths", "filepaths", "files", "edits", "replacements", "operations").ForEach(func(_, item gjson.Result) bool {
		file := arguments{}
		if item.IsObject() {
			file.read(item)
		} else if !strings.ContainsAny(item.Str, "*?") {
			file["path"] = item
		}
		out = append(out, file)
		return len(out) < maxAccesses
	})
	return out
}

func (a arguments) appends() bool {
	return a.get("append").Bool() || a.text("mode") == "append"
}

// selection returns the lines that a read asks for. An offset is taken to count
// from 1, as it does in most tools.
func (a arguments) selection() lines {
	if a.get("shouldreadentirefile").Bool() {
		return lines{}
	}
	if a.get("tail", "pages", "page", "cellid", "pattern", "query", "symbol", "lineranges", "ranges",
		"byteoffset", "maxbytes", "maxchars").Exists() {
		return someLines
	}
	if pair := a.get("viewrange", "readrange", "linerange", "range", "lines"); pair.Exists() {
		ends := texts(pair)
		if len(ends) == 1 {
			ends = strings.SplitN(ends[0], "-", 2)
		}
		if len(ends) != 2 {
			return someLines
		}
		return between(number(ends[0]), lastLine(ends[1]))
	}
	from := 0
	if start := a.get("startline", "startlineoneindexed", "linestart", "fromline", "start",
		"offset", "lineoffset", "linenumber", "line"); start.Exists() {
		from = number(start.String())
	}
	if end := a.get("endline", "endlineoneindexedinclusive", "endlineoneindexed", "lineend", "toline", "end"); end.Exists() {
		return between(from, lastLine(end.String()))
	}
	if n := a.get("limit", "maxlines", "numlines", "nlines", "linecount", "length", "head"); n.Exists() {
		return counted(from, number(n.String()))
	}
	return between(from, 0)
}

// lastLine reads the end of a range, where -1 is the end of the file.
func lastLine(s string) int {
	if s == "-1" {
		return 0
	}
	return number(s)
}
