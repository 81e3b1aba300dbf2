package tooluse

import (
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/compaction"
)

// kind is a family of tools that take the same sort of arguments.
type kind int

const (
	otherTool kind = iota
	readTool
	editTool
	writeTool
	moveTool
	patchTool
	shellTool
	editorTool // its "command" argument says what it does
)

// kinds holds tool names as [fold] leaves them.
var kinds = index(map[kind]string{
	readTool: "read readfile readfiles readtextfile readmanyfiles readmultiplefiles fileread fsread " +
		"view viewfile openfile catfile getfilecontent getfilecontents notebookread readnotebook",
	editTool: "edit editfile fileedit multiedit replace strreplace searchreplace searchandreplace " +
		"replaceinfile replacestringinfile multireplacestringinfile inserteditintofile insertcontent " +
		"replacefilecontent multireplacefilecontent editblock applydiff appendfile appendtofile " +
		"fsappend notebookedit editnotebook",
	writeTool: "write writefile writetextfile writetofile filewrite create createfile createnewfile " +
		"createtextfile createorupdatefile savefile delete deletefile removefile",
	moveTool:  "movefile renamefile",
	patchTool: "applypatch applypatchcall patch patchfile",
	shellTool: "bash sh zsh shell localshell localshellcall shellcall shellcommand shellexec terminal " +
		"exec execute execcommand executecommand executebash executeshell executeshellcommand " +
		"runcommand runbash runshell runshellcommand runterminalcmd runterminalcommand runinterminal",
	editorTool: "strreplaceeditor strreplacebasededittool texteditor fileeditor editor fswrite",
})

// editorCommands holds what an editor tool can be told to do.
var editorCommands = index(map[kind]string{
	readTool:  "view read",
	editTool:  "strreplace insert append edit undoedit",
	writeTool: "create write",
})

// index maps each of the space-separated names to its group.
func index[G comparable](groups map[G]string) map[string]G {
	out := map[string]G{}
	for group, names := range groups {
		for name := range strings.FieldsSeq(names) {
			out[name] = group
		}
	}
	return out
}

// maxName is the longest tool name, in bytes, that is looked up.
const maxName = 256

// kindOf classifies a tool by its name, less the prefix of any server.
func kindOf(tool string) kind {
	if len(tool) > maxName {
		return otherTool
	}
	tool = strings.ReplaceAll(tool, "__", "/")
	tool = tool[strings.LastIndexAny(tool, "/.:")+1:]
	if k := kinds[fold(tool)]; k != otherTool {
		return k
	}
	// Some hosts join server and tool with one underscore. A last word alone, as
	// in mark_as_read, proves nothing unless the name says that it is prefixed.
	words := strings.FieldsFunc(tool, isJoiner)
	for i := 1; i < len(words); i++ {
		if i == len(words)-1 && !strings.EqualFold(words[0], "mcp") {
			break
		}
		if k := kinds[fold(strings.Join(words[i:], ""))]; k != otherTool {
			return k
		}
	}
	return otherTool
}

// Files returns the accesses of a tool call, in order. Arguments is a JSON object,
// or the bare input of a free-form tool.
func Files(tool, arguments string) []compaction.FileAccess {
	k := kindOf(tool)
	if k == otherTool {
		return nil
	}
	args := parseArguments(arguments)
	dir := args.text("workdir", "cwd", "workingdirectory", "workingdir", "directory", "dirpath")
	if k == editorTool {
		k = editorCommands[fold(args.text("command"))]
	}
	var found list
	switch k {
	case shellTool:
		return inShell(shellCommand(arguments, args), dir)
	case readTool:
		for _, file := range args.files() {
			found.add(dir, file.selection().of(file.path()))
		}
		if len(found) > 1 {
			found.distrust()
		}
	case editTool, writeTool:
		op := compaction.FileEdit
		if k == writeTool && !args.appends() {
			op = compaction.FileWrite
		}
		for _, file := range args.files() {
			found.add(dir, compaction.FileAccess{Path: file.path(), Op: op})
		}
	case moveTool:
		found.add(dir, compaction.FileAccess{Path: args.text("source", "sourcepath", "oldpath", "from", "path"), Op: compaction.FileWrite})
		found.add(dir, compaction.FileAccess{Path: args.text("destination", "destinationpath", "newpath", "to"), Op: compaction.FileWrite})
	case patchTool:
		found.addPatchCall(dir, arguments, args)
	}
	return found
}

// addPatchCall adds the files of a patch tool, which names one in its arguments
// or any number in the patch.
func (l *list) addPatchCall(dir, raw string, args arguments) {
	switch {
	case args == nil:
		l.addPatch(dir, bare(raw))
	case args.path() == "":
		l.addPatch(dir, args.text("input", "patch", "patchtext", "diff", "content", "command"))
	case args.text("type") == "create_file", args.text("type") == "delete_file":
		l.add(dir, compaction.FileAccess{Path: args.path(), Op: compaction.FileWrite})
	default:
		l.add(dir, compaction.FileAccess{Path: args.path(), Op: compaction.FileEdit})
	}
}

// Command returns the shell command that a tool call runs, or "" if the tool is
// no shell.
func Command(tool, arguments string) string {
	if kindOf(tool) != shellTool {
		return ""
	}
	return shellCommand(arguments, parseArguments(arguments))
}

func shellCommand(raw string, args arguments) string {
	if args == nil {
		return inScript(bare(raw))
	}
	if script := args.get("commands"); script.Exists() {
		return strings.Join(texts(script), "\n")
	}
	command := args.get("command", "cmd", "commandline", "script", "input")
	if !command.IsArray() {
		return command.Str
	}
	argv := texts(command)
	if script, ok := inlineScript(argv); ok {
		return script
	}
	for i, arg := range argv {
		argv[i] = quote(arg)
	}
	return strings.Join(argv, " ")
}

// inlineScript returns the script of a command such as bash -lc SCRIPT.
func inlineScript(argv []string) (string, bool) {
	if len(argv) == 0 || programs[path.Base(argv[0])] != subshell {
		return "", false
	}
	for i, arg := range argv[:len(argv)-1] {
		if isShortOption(arg) && strings.Contains(arg, "c") {
			return argv[i+1], true
		}
	}
	return "", false
}

// quote makes one shell word of arg.
func quote(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\r\n'\"\\`$&|;<>()[]{}*?#!") {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}

// bare returns a free-form tool's input, which may come as a JSON string.
func bare(raw string) string {
	if strings.HasPrefix(raw, `"`) {
		if value := gjson.Parse(raw); value.Raw == raw {
			return value.Str
		}
	}
	return raw
}
