package tooluse

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// eachCall finds the tool calls in a request body of any format.
func eachCall(node gjson.Result, visit func(tool, arguments string)) {
	if !node.IsObject() && !node.IsArray() {
		return
	}
	if name := node.Get("name"); name.Exists() {
		for _, member := range []string{"input", "arguments", "args"} {
			if arguments := node.Get(member); arguments.Exists() {
				visit(name.Str, arguments.String())
				return
			}
		}
	}
	node.ForEach(func(_, child gjson.Result) bool {
		eachCall(child, visit)
		return true
	})
}

func TestCorpus(t *testing.T) {
	corpus := os.Getenv("WINNOW_CORPUS")
	if corpus == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	files, err := filepath.Glob(filepath.Join(corpus, "transcripts", "*", "*.json"))
	require.NoError(t, err)

	fileTool := regexp.MustCompile(`(?i)^(read|edit|write)(_file)?$|patch|replace`)
	fileCommand := regexp.MustCompile(`(^|&& |; |\n)(cat|sed|nl|head|tail|tee) `)
	var commands, recognised int
	for _, file := range files {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		eachCall(gjson.ParseBytes(body), func(tool, arguments string) {
			found := Files(tool, arguments)
			requireSound(t, found)
			if fileTool.MatchString(tool) {
				assert.NotEmpty(t, found, "%s %.200s", tool, arguments)
			}
			if fileCommand.MatchString(Command(tool, arguments)) {
				commands++
				recognised += min(len(found), 1)
			}
		})
	}
	require.NotZero(t, commands)
	assert.GreaterOrEqual(t, recognised*100, commands*95, "%d of %d shell commands", recognised, commands)
}
