package tooluse

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/winnow/winnow/compaction"
)

// InShell returns the accesses of a shell command, in order. A command that does
// not parse as Bash, is nested absurdly or exceeds 1 MiB has none.
func InShell(command string) []compaction.FileAccess { return inShell(command, "") }

func inShell(command, dir string) []compaction.FileAccess {
	sh := shell{dir: dir}
	sh.run(parse(command), stream{})
	if sh.printers > 1 {
		sh.found.distrust()
	}
	return sh.found
}

// maxShells bounds bash -c within bash -c, each of which is parsed anew.
const maxShells = 3

// shell follows a script without running it.
type shell struct {
	found    list
	dir      string
	printers int // commands and files that have contributed to the output
	depth    int // of bash -c
}

// stream is what becomes of a command's output on its way to the model.
type stream struct {
	shown  lines // the part that gets through
	hidden bool  // it goes to a file, or to a program that does not show it
	piped  bool  // the command is fed by another, which is the one that reads
}

func (s stream) doubtful() stream {
	s.shown.partial = true
	return s
}

func (sh *shell) run(stmts []*syntax.Stmt, out stream) {
	for _, stmt := range stmts {
		sh.statement(stmt, out)
	}
}

// apart runs f as a subshell does, leaving the directory as it was.
func (sh *shell) apart(f func()) {
	dir := sh.dir
	f()
	sh.dir = dir
}

func (sh *shell) statement(stmt *syntax.Stmt, out stream) {
	if stmt == nil {
		return
	}
	if stmt.Background || stmt.Negated {
		out = out.doubtful()
	}
	dir := sh.dir
	redirs := redirections(stmt)
	out.hidden = out.hidden || redirs.diverted
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		sh.call(argvOf(cmd), redirs, out)
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			sh.pipeline(operands(cmd), out)
		} else {
			sh.chain(cmd, out)
		}
	case *syntax.Block:
		sh.run(cmd.Stmts, out)
	case *syntax.Subshell:
		sh.apart(func() { sh.run(cmd.Stmts, out) })
	case *syntax.TimeClause:
		sh.statement(cmd.Stmt, out)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			sh.run(cmd.Cond, out.doubtful())
			sh.run(cmd.Then, out.doubtful())
		}
	case *syntax.ForClause:
		sh.run(cmd.Do, out.doubtful())
	case *syntax.WhileClause:
		sh.run(cmd.Do, out.doubtful())
	case *syntax.DeclClause, *syntax.FuncDecl, nil:
	default:
		sh.print(out, 1)
	}
	for _, a := range redirs.targets {
		sh.found.add(dir, a)
	}
}

// chain follows commands joined by && and ||. With an ||, success no longer says
// that any one of them ran and succeeded.
func (sh *shell) chain(cmd *syntax.BinaryCmd, out stream) {
	for link := cmd; link != nil; link = previous(link) {
		if link.Op == syntax.OrStmt {
			out = out.doubtful()
		}
	}
	sh.run(operands(cmd), out)
}

// pipeline works out, from the last stage back, how much of the first stage's
// output is shown.
func (sh *shell) pipeline(stages []*syntax.Stmt, out stream) {
	if !redirections(stages[len(stages)-1]).diverted {
		sh.print(out, 1)
	}
	streams := make([]stream, len(stages))
	for i, stage := range slices.Backward(stages) {
		streams[i] = out
		streams[i].piped = out.piped || i > 0
		passed, shows := passes(stage)
		out.shown, out.hidden = passed.then(out.shown), out.hidden || !shows
	}
	for i, stage := range stages {
		printers, first := sh.printers, len(sh.found)
		sh.apart(func() { sh.statement(stage, streams[i]) })
		if sh.printers > printers+1 {
			// Later stages count lines from the start of the mixture.
			for j := first; j < len(sh.found); j++ {
				if a := &sh.found[j]; a.Op == compaction.FileRead {
					*a = someLines.of(a.Path)
				}
			}
		}
		sh.printers = printers
	}
}

// passes says how much of its input a stage of a pipeline shows.
func passes(stage *syntax.Stmt) (shown lines, ok bool) {
	call, simple := stage.Cmd.(*syntax.CallExpr)
	if !simple || redirections(stage).diverted {
		return lines{}, false
	}
	argv := argvOf(call)
	if len(argv) == 0 {
		return lines{}, false
	}
	switch name := path.Base(argv[0]); {
	case name == "tee":
		return lines{}, true
	case programs[name] == filter:
		return someLines, true
	case programs[name] == viewer:
		v := view(name, argv[1:])
		if len(v.files) > 0 {
			return someLines, slices.Contains(v.files, "-")
		}
		return v.shown, true
	}
	return lines{}, false
}

func (sh *shell) print(out stream, n int) {
	if !out.hidden {
		sh.printers += n
	}
}

func (sh *shell) call(argv []string, redirs redirects, out stream) {
	if len(argv) == 0 {
		return
	}
	name, args := path.Base(argv[0]), argv[1:]
	if script, ok := inlineScript(argv); ok && sh.depth < maxShells {
		sh.depth++
		sh.apart(func() { sh.run(parse(script), out) })
		sh.depth--
		return
	}
	switch programs[name] {
	case mover:
		sh.changeDir(name, args)
	case quiet:
	case viewer:
		sh.view(view(name, args), redirs, out)
	default:
		if silent := sh.change(name, args, redirs); !silent {
			sh.print(out, 1)
		}
	}
}

func (sh *shell) changeDir(name string, args []string) {
	_, dirs := splitOptions(args, "")
	switch {
	case name == "cd" && len(dirs) == 0:
		sh.dir = "~"
	case name == "popd" || len(dirs) != 1 || dirs[0] == "-":
		sh.dir = unknown
	default:
		sh.dir = resolve(sh.dir, dirs[0])
	}
}

func (sh *shell) view(v viewing, redirs redirects, out stream) {
	if v.inPlace {
		sh.touch(compaction.FileEdit, v.files...)
		return
	}
	if len(v.files) == 0 && redirs.input != "" {
		v.files = []string{redirs.input}
	}
	sh.print(out, max(len(v.files), 1))
	if out.hidden || out.piped || v.search {
		return
	}
	shown := v.shown.then(out.shown)
	if len(v.files) > 1 && shown.from > 1 {
		shown = someLines // sed numbers on from one file into the next
	}
	for _, file := range v.files {
		if file != "-" {
			sh.found.add(sh.dir, shown.of(file))
		}
	}
}

func (sh *shell) touch(op compaction.FileOp, files ...string) {
	for _, file := range files {
		sh.found.add(sh.dir, compaction.FileAccess{Path: file, Op: op})
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// previous returns the link before cmd in its pipeline or chain, or nil.
func previous(cmd *syntax.BinaryCmd) *syntax.BinaryCmd {
	if left, ok := cmd.X.Cmd.(*syntax.BinaryCmd); ok && isPipe(left) == isPipe(cmd) {
		return left
	}
	return nil
}

// operands lists the commands of a pipeline or chain. Its tree is as deep as it
// is long, so this must not recurse.
func operands(cmd *syntax.BinaryCmd) []*syntax.Stmt {
	stmts := []*syntax.Stmt{cmd.Y}
	for previous(cmd) != nil {
		cmd = previous(cmd)
		stmts = append(stmts, cmd.Y)
	}
	stmts = append(stmts, cmd.X)
	slices.Reverse(stmts)
	return stmts
}

// argvOf returns a command's words, less any wrappers such as sudo or timeout 5.
func argvOf(call *syntax.CallExpr) []string {
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		argv[i] = literal(word)
	}
	for len(argv) > 0 && programs[path.Base(argv[0])] == wrapper {
		argv = argv[1:]
		for len(argv) > 0 && (strings.IndexAny(argv[0], "-0123456789") == 0 || strings.Contains(argv[0], "=")) {
			argv = argv[1:]
		}
	}
	return argv
}

// redirects is what the redirections of one statement amount to.
type redirects struct {
	targets  []compaction.FileAccess // the files written to
	diverted bool                    // standard output is among them
	input    string                  // the file on standard input
	document *syntax.Word            // the here-document on standard input
}

func redirections(stmt *syntax.Stmt) redirects {
	var r redirects
	for _, redir := range stmt.Redirs {
		op := compaction.FileWrite
		switch redir.Op {
		case syntax.RdrIn:
			r.input = literal(redir.Word)
		case syntax.Hdoc, syntax.DashHdoc:
			r.document = redir.Hdoc
		case syntax.AppOut, syntax.AppAll:
			op = compaction.FileEdit
			fallthrough
		case syntax.RdrOut, syntax.RdrAll, syntax.RdrClob:
			r.targets = append(r.targets, compaction.FileAccess{Path: literal(redir.Word), Op: op})
			r.diverted = r.diverted || redir.N == nil || redir.N.Value == "1"
		}
	}
	return r
}
