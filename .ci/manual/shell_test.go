package manual_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// defaultAddress is where the manual says that the proxy listens. The test gives it a free port instead.
const defaultAddress = "127.0.0.1:8787"

// preamble comes before each shell block. Make only shows what it would do, since it is running this test.
// The function serve stands for a line that starts the proxy in the background, and waits until that listens.
const preamble = `
make() { command make --dry-run "$@"; }
serve() {
	: >serve.log
	winnow serve "$@" 2>serve.log &
	proxy=$!
	trap 'cat serve.log; kill $proxy; wait $proxy' EXIT
	until grep -q listening serve.log; do kill -0 $proxy; sleep 0.1; done
}
`

// The shell blocks run in a copy of the repository, in the order of the manual. The README's block that starts with
// "go mod" runs in a new module beside that copy, which has the README's Go blocks.
func TestAReaderCanFollowTheCommands(t *testing.T) {
	w := newWorld(t)
	for _, path := range files(t, ``) {
		if path != ".git" {
			w.write(t, "winnow/"+path, readPage(t, path).text)
		}
	}
	clone, own := filepath.Join(w.home, "winnow"), filepath.Join(w.home, "agent")
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(clone, agentName)))
	w.write(t, ".claude/projects/shop/session.jsonl", readPage(t, "cmd/winnow/internal/transcript/testdata/claude-code.jsonl").text)
	w.write(t, "agent/main.go", readPage(t, ".ci/manual/testdata/newcomer/main.go").text)
	w.run(t, own, "go mod init example.com/agent")

	var prose string
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language == "go" && b.page == "README.md" {
				w.write(t, fmt.Sprintf("agent/readme%d.go", b.line), "package main\n"+b.position()+w.local(b.code))
			}
		}
		for _, b := range p.blocks {
			switch {
			case b.language != "sh":
			case strings.HasPrefix(b.code, "go mod"):
				w.run(t, own, b.code)
			default:
				w.run(t, clone, preamble+onFreePort(t, w.local(b.code)))
			}
		}
		prose += p.prose
	}
	w.run(t, own, "go vet . && go run .")

	help := w.run(t, clone, "winnow --help")
	assert.Contains(t, help, defaultAddress)
	assert.ElementsMatch(t, distinct(matches(`(?m)^  (--[a-z-]+)`, help)), distinct(matches("`(?:winnow [^`]*)?(--[a-z-]+)", prose)),
		"the command's flags, and then the manual's")
}

func onFreePort(t *testing.T, code string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	code = regexp.MustCompile(`(?m)^winnow serve (.*) &$`).ReplaceAllString(code, "serve --listen "+defaultAddress+" $1")
	require.NotContains(t, code, "winnow serve", "the proxy must be started in the background")
	return strings.ReplaceAll(code, defaultAddress, free.Addr().String())
}

func distinct(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
