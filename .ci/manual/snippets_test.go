package manual_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// foreignImports are the packages, other than Winnow's, that a block may use. Their modules must be among
// those that some module of the repository requires.
var foreignImports = map[string]string{
	"context": "context", "http": "net/http", "slog": "log/slog", "sql": "database/sql", "time": "time",
	"bedrockruntime": "github.com/aws/aws-sdk-go-v2/service/bedrockruntime",
	"genai":          "google.golang.org/genai",
	"goredis":        "github.com/redis/go-redis/v9",
	"openai":         "github.com/openai/openai-go/v3",
	"option":         "github.com/openai/openai-go/v3/option",
}

// anthropicImports take precedence in a block that uses Anthropic's SDK.
var anthropicImports = map[string]string{
	"anthropic": "github.com/anthropics/anthropic-sdk-go/v2",
	"bedrock":   "github.com/anthropics/anthropic-sdk-go/v2/bedrock",
	"option":    "github.com/anthropics/anthropic-sdk-go/v2/option",
}

// A Go block under docs is a list of statements. It becomes a function, in a program that declares
// the variables which the blocks take for granted. See testdata/snippets.
func TestTheGoBlocksRun(t *testing.T) {
	w := newWorld(t)
	imports := maps.Clone(foreignImports)
	for _, file := range files(t, `^(\w+/|store/\w+/|integrations/\w+/)?\w+\.go$`) {
		dir := path.Join(module, path.Dir(file))
		imports[path.Base(dir)] = dir
	}
	count := 0
	for _, p := range manual(t)[1:] {
		for _, b := range p.blocks {
			if b.language == "go" {
				count++
				b.code = w.local(b.code)
				w.write(t, fmt.Sprintf("snippets/block%d.go", count), b.asFile(t, imports))
			}
		}
	}
	w.write(t, "snippets/main.go", readPage(t, ".ci/manual/testdata/snippets/main.go").text)

	dir := filepath.Join(w.home, "snippets")
	w.run(t, dir, "go mod init example.com/snippets && go work init .")
	for _, file := range files(t, `^(integrations/\w+/|examples/sdk/)?go\.mod$`) {
		used, err := filepath.Abs(filepath.Join(root, path.Dir(file)))
		require.NoError(t, err)
		w.run(t, dir, fmt.Sprintf("go work use %q", used))
	}
	require.Contains(t, w.run(t, dir, "go run ."), fmt.Sprintf("ran %d blocks", count))
}

// position makes the compiler name the block's page and line in its errors.
func (b block) position() string { return fmt.Sprintf("//line %s:%d\n", b.page, b.line) }

// asFile adds what the manual leaves out for brevity: the imports, a use of each variable, and a check of err
// after each statement.
func (b block) asFile(t *testing.T, imports map[string]string) string {
	const start = "package main\nfunc _() {\n"
	source := start + b.position() + b.code + "}"
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	require.NoError(t, err)

	var body strings.Builder
	done := len(start)
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		end := int(statement.End() - file.FileStart)
		body.WriteString(source[done:end] + "; if err != nil { return err }")
		done = end
		if assignment, ok := statement.(*ast.AssignStmt); ok && assignment.Tok == token.DEFINE {
			for _, variable := range assignment.Lhs {
				if name := variable.(*ast.Ident).Name; name != "_" {
					body.WriteString("; _ = " + name)
				}
			}
		}
	}

	if strings.Contains(b.code, "anthropic.") {
		imports = maps.Clone(imports)
		maps.Copy(imports, anthropicImports)
	}
	var lines []string
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && imports[name.Name] != "" {
				lines = append(lines, fmt.Sprintf("import %s %q\n", name.Name, imports[name.Name]))
			}
		}
	}
	return fmt.Sprintf("package main\n%sfunc init() { blocks[\"%s:%d\"] = func() (err error) { {\n%s\n}; return nil } }\n",
		strings.Join(distinct(lines), ""), b.page, b.line, body.String())
}
