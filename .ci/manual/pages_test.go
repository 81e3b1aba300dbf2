// Package manual_test holds the manual to the product. It follows the links, looks up the names and the
// flags, compiles and runs every Go block, and runs every shell block. The blocks take long to build, so
// they run only if WINNOW_SOAK is set.
package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/winnow/winnow"
	// mostWords keeps the manual to what can be read in half an hour.
	mostWords = 9000
)

// page is a Markdown file. Its path is from the root of the repository.
type page struct {
	path, text string
	// prose is the text outside the blocks.
	prose  string
	blocks []block
}

// block is fenced code, which starts at that line of its page.
type block struct {
	page, language, code string
	line                 int
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readPage(t *testing.T, path string) page {
	data, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	p := page{path: path, text: string(data), prose: fence.ReplaceAllString(string(data), "")}
	for _, m := range fence.FindAllStringSubmatchIndex(p.text, -1) {
		line := 1 + strings.Count(p.text[:m[4]], "\n")
		p.blocks = append(p.blocks, block{path, p.text[m[2]:m[3]], p.text[m[4]:m[5]], line})
	}
	return p
}

// files lists the repository's files whose paths match a pattern.
func files(t *testing.T, pattern string) (paths []string) {
	wanted := regexp.MustCompile(pattern)
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case !d.IsDir() && wanted.MatchString(path):
			paths = append(paths, path)
		}
		return nil
	}))
	require.NotEmpty(t, paths, pattern)
	return paths
}

// manual returns the README, and then the pages under docs.
func manual(t *testing.T) (pages []page) {
	for _, path := range files(t, `^(README|docs/.*)\.md$`) {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

// matches returns the first group of each match.
func matches(pattern, text string) (groups []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}

func TestTheManualIsShort(t *testing.T) {
	words := 0
	for _, p := range manual(t) {
		words += len(strings.Fields(p.text))
	}
	assert.LessOrEqual(t, words, mostWords)
}

func TestNoBlockEscapesTheChecks(t *testing.T) {
	for _, p := range manual(t) {
		assert.NotContains(t, p.prose, "```", "%s has a block that is indented or left open", p.path)
		for _, b := range p.blocks {
			assert.Contains(t, []string{"go", "sh", "text"}, b.language, "%s:%d", b.page, b.line)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, path := range files(t, `\.md$`) {
		for _, link := range matches(`\]\(([^):]+)\)`, readPage(t, path).prose) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			if assert.NoError(t, err, path) && anchor != "" {
				assert.Contains(t, anchors(readPage(t, target)), anchor, "%s links to %s", path, link)
			}
		}
	}
	for _, path := range files(t, `\.go$`) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, named := range matches(`//.*\s(docs/\w+\.md)`, readPage(t, path).text) {
			assert.FileExists(t, filepath.Join(root, named), path)
		}
	}
}

func anchors(p page) (names []string) {
	for _, heading := range matches(`(?m)^#+ (.*)$`, p.prose) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
		names = append(names, strings.ReplaceAll(plain, " ", "-"))
	}
	return names
}

func TestTheArchitecturePageNamesRealFiles(t *testing.T) {
	for _, path := range matches("`([\\w.]+(?:/[\\w.]+)+|\\w+\\.go)`", readPage(t, "docs/architecture.md").prose) {
		_, err := os.Stat(filepath.Join(root, path))
		assert.NoError(t, err)
	}
}

// Names such as `Options.Store`, `wire.Decode` and `MinBatch` are looked up. One that is qualified by anything
// but a package or a type of Winnow's is taken for another library's.
func TestNamesInTheProseExist(t *testing.T) {
	members := publicNames(t)
	members["conv"], members["t"] = members["Conversation"], members["Transport"]
	for _, p := range manual(t) {
		if p.path == "docs/architecture.md" {
			continue
		}
		for _, code := range matches("`([^`]+)`", p.prose) {
			names := matches(`^\*?([A-Z]+[a-z]\w*)$`, code)
			for _, name := range append(names, matches(`\b(\w+\.[A-Z]\w*)`, code)...) {
				owner, member, qualified := strings.Cut(name, ".")
				if !qualified {
					owner, member = "", name
				}
				if known := members[owner]; known != nil || ast.IsExported(owner) {
					assert.True(t, slices.Contains(known, member), "%s shows %s, which does not exist", p.path, name)
				}
			}
		}
	}
}

// publicNames lists what each public package and each type declares. Under "", it lists all of those names.
// Types of the same name share a list, which is also how an alias gets its members.
func publicNames(t *testing.T) map[string][]string {
	members := map[string][]string{}
	add := func(owner string, names ...*ast.Ident) {
		for _, name := range names {
			members[owner] = append(members[owner], name.Name)
			members[""] = append(members[""], name.Name)
		}
	}
	private := regexp.MustCompile(`_test\.go$|(^|/)(internal|testdata|examples|cmd|bench)/`)
	for _, path := range slices.DeleteFunc(files(t, `\.go$`), private.MatchString) {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, 0)
		require.NoError(t, err)
		ast.FileExports(file)
		owner := file.Name.Name
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.ValueSpec:
				add(file.Name.Name, n.Names...)
			case *ast.TypeSpec:
				add(file.Name.Name, n.Name)
				owner = n.Name.Name
			case *ast.Field:
				add(owner, n.Names...)
				return false
			case *ast.FuncDecl:
				if n.Recv == nil {
					add(file.Name.Name, n.Name)
					return false
				}
				for part := range ast.Preorder(n.Recv.List[0].Type) {
					if receiver, ok := part.(*ast.Ident); ok {
						add(receiver.Name, n.Name)
					}
				}
				return false
			}
			return true
		})
	}
	return members
}
