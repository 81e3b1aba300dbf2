package winnow_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsRunTheWayThatTheManualSays(t *testing.T) {
	const module = "github.com/winnow/winnow"
	manual, err := os.ReadFile(filepath.Join("docs", "architecture.md"))
	require.NoError(t, err)
	_, tables, _ := strings.Cut(string(manual), "\n## Packages\n")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(tables, -1) {
		if row[1] == "winnow" {
			listed = append(listed, module)
		} else {
			listed = append(listed, module+"/"+row[1])
		}
	}

	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	var found []string
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		if strings.HasPrefix(fields[0], module+"/examples/") {
			continue
		}
		found = append(found, fields[0])
		before := listed[:max(slices.Index(listed, fields[0]), 0)]
		for _, imported := range fields[1:] {
			assert.True(t, !strings.HasPrefix(imported, module) || slices.Contains(before, imported), "%s imports %s", fields[0], imported)
		}
	}
	assert.ElementsMatch(t, listed, found)
}
