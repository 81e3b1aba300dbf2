package tooluse

import (
	"regexp"
	"slices"
	"strings"
)

// viewing is what a viewer does with its files, or its input if it has none.
type viewing struct {
	files   []string
	shown   lines
	inPlace bool // it rewrites the files and shows nothing
	search  bool // it computes something from them
}

func view(name string, args []string) viewing {
	switch name {
	case "head", "tail":
		return viewEnd(name == "head", args)
	case "sed", "gsed":
		return viewSed(args)
	case "awk", "gawk":
		return viewAwk(args)
	case "nl":
		_, files := splitOptions(args, "bdfhilnsvw")
		return viewing{files: files}
	case "bat", "batcat":
		opts, files := splitOptions(args, "rlH", "line-range", "language", "style", "paging", "color")
		return viewing{files: files, shown: lines{partial: opts.has("r", "line-range")}}
	default:
		opts, files := splitOptions(args, "")
		// Squeezing blank lines loses some, and shifts the rest.
		return viewing{files: files, shown: lines{partial: opts.has("s", "squeeze-blank")}}
	}
}

// viewEnd follows head and tail.
func viewEnd(head bool, args []string) viewing {
	if len(args) > 0 && isShortOption(args[0]) && number(args[0][1:]) >= 0 {
		args = slices.Concat([]string{"-n", args[0][1:]}, args[1:])
	}
	opts, files := splitOptions(args, "nc", "lines", "bytes")
	counts := opts.values("n", "lines")
	if len(opts) == 0 {
		counts = []string{"10"}
	}
	v := viewing{files: files, shown: someLines}
	switch {
	case len(counts) != 1 || opts.has("c", "bytes"):
	case head:
		v.shown = counted(1, number(counts[0]))
	case strings.HasPrefix(counts[0], "+"):
		v.shown = between(number(counts[0]), 0)
	}
	return v
}

func viewSed(args []string) viewing {
	// The sed of BSD takes the suffix of -i as a separate argument.
	if i := slices.Index(args, "-i"); i >= 0 && i+1 < len(args) && slices.Contains([]string{"", ".bak", ".orig"}, args[i+1]) {
		args = slices.Concat(args[:i+1], args[i+2:])
	}
	opts, files := splitOptions(args, "efl", "expression", "file")
	scripts := opts.values("e", "expression")
	if !opts.has("e", "expression", "f", "file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	v := viewing{files: files, shown: someLines, inPlace: opts.has("i", "in-place")}
	switch script := strings.Join(scripts, ";"); {
	case v.inPlace || opts.has("f", "file"):
	case opts.has("n", "quiet", "silent"):
		v.shown = printed(script)
	case strings.HasSuffix(script, "q"):
		v.shown = counted(1, number(strings.TrimSuffix(script, "q")))
	}
	return v
}

// sedPrint matches 5p, 5,9p, 5,+4p and 5,$p.
var sedPrint = regexp.MustCompile(`^(\d+)(?:,(\+?\d+|\$))? ?p$`)

// printed returns the lines that a script for sed -n prints. Several ranges give
// a partial selection that spans them.
func printed(script string) lines {
	var all lines
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		m := sedPrint.FindStringSubmatch(strings.TrimSpace(command))
		if m == nil {
			return someLines
		}
		from, to := number(m[1]), number(m[2])
		switch {
		case m[2] == "":
			to = from
		case m[2] == "$":
			to = 0
		case m[2][0] == '+' && to >= 0:
			to += from
		case to == 0:
			return someLines
		}
		one := between(from, to)
		switch {
		case one.partial || one.from == 0:
			return someLines
		case all.from == 0:
			all = one
		case all.to == 0 || one.to == 0:
			all = lines{from: min(all.from, one.from), partial: true}
		default:
			all = lines{from: min(all.from, one.from), to: max(all.to, one.to), partial: true}
		}
	}
	if all.from == 0 {
		return someLines
	}
	return all
}

// awkRange matches NR>=5&&NR<=9 and NR==5,NR==9, and any action after it.
var awkRange = regexp.MustCompile(`^NR(?:>=(\d+)&&NR<=(\d+)|==(\d+),NR==(\d+))(\{.*\})?$`)

// viewAwk counts only a range of lines as a read. Any other program is a search.
func viewAwk(args []string) viewing {
	opts, files := splitOptions(args, "Fvf")
	v := viewing{shown: someLines, search: true}
	if len(files) == 0 || opts.has("f") {
		return v
	}
	v.files = files[1:]
	if m := awkRange.FindStringSubmatch(strings.ReplaceAll(files[0], " ", "")); m != nil {
		v.search = false
		v.shown = between(number(m[1]+m[3]), number(m[2]+m[4]))
		v.shown.partial = v.shown.partial || v.shown.to == 0 || m[5] != "" && m[5] != "{print}"
	}
	return v
}
