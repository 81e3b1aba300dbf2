package tooluse

import (
	"path"
	"slices"
	"strings"

	"github.com/winnow/winnow/compaction"
)

// program is what a command does, as far as files go.
type program int

const (
	_        program = iota
	viewer           // shows the lines of its files or its input
	filter           // shows some of its input, or all of it altered
	changer          // changes files
	mover            // changes directory
	quiet            // prints nothing when it succeeds
	wrapper          // runs the rest of its arguments
	subshell         // runs a script
)

var programs = index(map[program]string{
	viewer:   "cat nl head tail sed gsed awk gawk bat batcat less more",
	filter:   "grep egrep fgrep rg cut sort uniq tr jq yq column fold fmt expand tac rev",
	changer:  "tee rm unlink mv cp truncate perl patch apply_patch applypatch",
	mover:    "cd pushd popd",
	quiet:    "set unset mkdir touch chmod sleep true :",
	wrapper:  "sudo env command builtin exec nice nohup timeout",
	subshell: "sh bash zsh dash ksh",
})

// gitChanges holds the subcommands of git that change the files that they name.
var gitChanges = map[string]bool{"apply": true, "checkout": true, "restore": true, "rm": true, "mv": true}

// change records what a command does to files, and reports whether it is one
// that prints nothing.
func (sh *shell) change(name string, args []string, redirs redirects) (silent bool) {
	switch name {
	case "tee":
		opts, files := splitOptions(args, "")
		if opts.has("a", "append") {
			sh.touch(compaction.FileEdit, files...)
		} else {
			sh.touch(compaction.FileWrite, files...)
		}
	case "rm", "unlink", "truncate":
		// What is removed recursively is most likely a directory.
		if opts, files := splitOptions(args, "s"); !opts.has("r", "R", "recursive", "cached") {
			sh.touch(compaction.FileWrite, files...)
		}
		return true
	case "cp", "mv":
		sh.transfer(name == "mv", args)
		return true
	case "perl":
		if opts, files := splitOptions(args, "eEMI"); opts.has("i") && opts.has("e", "E") {
			sh.touch(compaction.FileEdit, files...)
			return true
		}
	case "apply_patch", "applypatch":
		sh.found.addPatch(sh.dir, strings.Join(args, "\n")+document(redirs.document))
	case "patch":
		if opts, _ := splitOptions(args, ""); !opts.has("dry-run", "check", "stat", "cached") {
			sh.found.addPatch(sh.dir, document(redirs.document))
		}
	case "git":
		sh.git(args, redirs)
	}
	return false
}

func (sh *shell) git(args []string, redirs redirects) {
	if len(args) == 0 || !gitChanges[args[0]] {
		return
	}
	switch command, args := args[0], args[1:]; command {
	case "apply":
		sh.change("patch", args, redirs)
	case "checkout":
		// Before the dashes a name may as well be a branch.
		if dashes := slices.Index(args, "--"); dashes >= 0 {
			sh.touch(compaction.FileWrite, args[dashes+1:]...)
		}
	case "restore":
		if opts, files := splitOptions(args, "s", "source"); !opts.has("S", "staged") || opts.has("W", "worktree") {
			sh.touch(compaction.FileWrite, files...)
		}
	default:
		sh.change(command, args, redirs)
	}
}

// transfer follows cp and mv. The target is taken for a file unless the command
// shows it to be a directory.
func (sh *shell) transfer(move bool, args []string) {
	opts, files := splitOptions(args, "")
	if len(files) < 2 || opts.has("r", "R", "a", "recursive", "archive", "t", "target-directory") {
		return
	}
	sources, target := files[:len(files)-1], files[len(files)-1]
	if move {
		sh.touch(compaction.FileWrite, sources...)
	}
	if len(sources) == 1 && !isDirectory(target) {
		sh.touch(compaction.FileWrite, target)
		return
	}
	dir := resolve(sh.dir, target)
	for _, source := range sources {
		sh.found.add(dir, compaction.FileAccess{Path: path.Base(source), Op: compaction.FileWrite})
	}
}

// options maps the name of each option given, without dashes, to its values.
type options map[string][]string

func (o options) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != nil })
}

// values returns the values of options that are synonyms.
func (o options) values(short, long string) []string { return slices.Concat(o[short], o[long]) }

func isShortOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' }

// splitOptions parses arguments as getopt does. Short and long name the options
// that take a value.
func splitOptions(args []string, short string, long ...string) (opts options, operands []string) {
	opts = options{}
	for i := 0; i < len(args); i++ {
		var name, value string
		var detached bool // the value is the next argument
		switch arg := args[i]; {
		case arg == "--":
			return opts, append(operands, args[i+1:]...)
		case strings.HasPrefix(arg, "--"):
			var attached bool
			name, value, attached = strings.Cut(arg[2:], "=")
			detached = !attached && slices.Contains(long, name)
		case isShortOption(arg):
			// The i of sed and perl takes a suffix, but only an attached one.
			at := strings.IndexAny(arg, short+"i")
			if at < 0 {
				at = len(arg) - 1
			}
			for j := 1; j < at; j++ {
				opts[arg[j:j+1]] = []string{}
			}
			name, value = arg[at:at+1], arg[at+1:]
			detached = value == "" && strings.Contains(short, name)
		default:
			operands = append(operands, arg)
			continue
		}
		if detached && i+1 < len(args) {
			i++
			value = args[i]
		}
		opts[name] = append(opts[name], value)
	}
	return opts, operands
}
