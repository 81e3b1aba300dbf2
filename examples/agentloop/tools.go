package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/winnow/winnow"
)

//go:embed testdata/shop
var source embed.FS

// arguments are those of all the tools.
type arguments struct {
	Path   string `json:"path,omitempty"`
	Search string `json:"search,omitempty"`
	Old    string `json:"old_string,omitempty"`
	New    string `json:"new_string,omitempty"`
}

// fileTools have the usual names, by which Winnow knows a read from an edit.
func fileTools() []winnow.Tool {
	const text = `{"type":"string"}`
	return []winnow.Tool{
		{Name: "read_file", Description: "Read a file.", Schema: `{"type":"object","properties":{"path":` + text + `}}`},
		{Name: "grep", Description: "Find a text in all files.", Schema: `{"type":"object","properties":{"search":` + text + `}}`},
		{Name: "edit_file", Description: "Replace a text wherever it is in a file.",
			Schema: `{"type":"object","properties":{"path":` + text + `,"old_string":` + text + `,"new_string":` + text + `}}`},
	}
}

// workspace is a temporary copy of the source. No path leads out of it.
type workspace struct{ root *os.Root }

func newWorkspace() (*workspace, error) {
	shop, err := fs.Sub(source, "testdata/shop")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "agentloop")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, shop); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &workspace{root}, err
}

func (w *workspace) remove() {
	w.root.Close()
	os.RemoveAll(w.root.Name())
}

// use runs a tool. With a real model, an error would go back to it as the result.
func (w *workspace) use(tool, input string) (string, error) {
	var args arguments
	if err := json.Unmarshal([]byte(input), &args); err != nil {
		return "", err
	}
	switch tool {
	case "read_file":
		data, err := w.root.ReadFile(args.Path)
		return string(data), err
	case "grep":
		return w.grep(args.Search)
	case "edit_file":
		return w.edit(args)
	}
	return "", fmt.Errorf("there is no tool %q", tool)
}

func (w *workspace) grep(search string) (string, error) {
	paths, err := fs.Glob(w.root.FS(), "*")
	if err != nil {
		return "", err
	}
	var found strings.Builder
	for _, path := range paths {
		data, err := w.root.ReadFile(path)
		if err != nil {
			return "", err
		}
		for i, line := range strings.Split(string(data), "\n") {
			if strings.Contains(line, search) {
				fmt.Fprintf(&found, "%s:%d:%s\n", path, i+1, line)
			}
		}
	}
	if found.Len() == 0 {
		return "No match.", nil
	}
	return found.String(), nil
}

func (w *workspace) edit(args arguments) (string, error) {
	data, err := w.root.ReadFile(args.Path)
	if err != nil {
		return "", err
	}
	n := strings.Count(string(data), args.Old)
	if n == 0 {
		return "", fmt.Errorf("%s does not hold %q", args.Path, args.Old)
	}
	edited := strings.ReplaceAll(string(data), args.Old, args.New)
	return fmt.Sprintf("Replacements in %s: %d.", args.Path, n), w.root.WriteFile(args.Path, []byte(edited), 0o600)
}
