package testkit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// RecordedCalls returns a Chat Completions body that took that many model calls.
// Each step reads a file of about 300 tokens, which an earlier result named.
func RecordedCalls(tb testing.TB, calls int) []byte {
	messages := []winnow.Message{winnow.User("Survey the repository.")}
	for i := range calls - 1 {
		var file strings.Builder
		for line := range 20 {
			fmt.Fprintf(&file, "func part_%d_%d() int { return %d }\n", i, line, i*line)
		}
		id := fmt.Sprint("call_", i)
		read := winnow.Call(id, "read_file", fmt.Sprintf(`{"path":"src/part_%d_7.go"}`, i*9/10))
		messages = append(messages, winnow.Assistant("", read), winnow.ToolResult(id, file.String()))
	}
	empty, err := wire.Decode([]byte(`{"model":"gpt-4.1","messages":[]}`), nil)
	require.NoError(tb, err)
	body, err := empty.Encode(messages)
	require.NoError(tb, err)
	return body
}
