package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACodexLogGetsTheHistoryThatItInherits(t *testing.T) {
	home := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	header := func(base string, end int) string {
		return fmt.Sprintf(`{"type":"session_meta","payload":{"history_base":{"thread_id":%q,"end_byte_offset":%d}}}`+"\n", base, end)
	}
	said := func(text string) string {
		return `{"type":"response_item","payload":{"role":"user","content":"` + text + `"}}` + "\n"
	}
	read := func(path string) (texts []string, whole bool) {
		f, err := Open(path, "")
		require.NoError(t, err)
		for _, m := range f.Conversations[0].Body.Prompt.Messages {
			texts = append(texts, m.Parts[0].Text)
		}
		return texts, len(f.Origin.lacks) == 2 // The system prompt and the tools are in none of them.
	}

	first := `{"type":"session_meta","payload":{}}` + "\n" + said("one")
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	save("archived_sessions/rollout-1-aa.jsonl.zst", string(packer.EncodeAll([]byte(first+said("after the fork")), nil)))
	second := header("aa", len(first)) + said("two")
	save("sessions/2026/01/02/rollout-2-bb.jsonl", second+said("reverted"))

	texts, whole := read(save("sessions/2026/02/03/rollout-3-cc.jsonl", header("bb", len(second))+said("three")))
	assert.Equal(t, []string{"one", "two", "three"}, texts)
	assert.True(t, whole)

	for name, head := range map[string]string{
		"missing": header("ee", 10), "inside a line": header("bb", len(second)-1), "past the end": header("bb", 1<<20),
		"a pattern": header("*", len(second)), "a loop": header("dd", len(header("dd", 10))),
	} {
		texts, whole = read(save("sessions/2026/02/03/rollout-4-dd.jsonl", head+said("four")))
		assert.Equal(t, []string{"four"}, texts, name)
		assert.False(t, whole, name)
	}
}
