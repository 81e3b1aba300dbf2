package store_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/store"
)

func TestACheckpointStaysForAsLongAsTheStateNamesIt(t *testing.T) {
	folder, _ := newFolder(t)
	first, second, orphan := archive.Checkpoint.Ref("1"), archive.Checkpoint.Ref("2"), archive.Checkpoint.Ref("3")
	naming := func(ref string) []byte { return fmt.Appendf(nil, `{"winnow":2,"note":%q}`, ref) }
	for name, s := range map[string]winnow.Store{"folder": folder, "memory": store.NewMemory(0)} {
		t.Run(name, func(t *testing.T) {
			ctx, all := t.Context(), map[string]string{ref: "text", first: "1", second: "2", orphan: "3"}
			require.NoError(t, s.Put(ctx, "c", map[string]string{first: "1"}))
			require.NoError(t, s.Swap(ctx, "c", nil, naming(first)))
			require.NoError(t, s.Put(ctx, "c", all))

			require.ErrorIs(t, s.Swap(ctx, "c", nil, naming("")), winnow.ErrConflict)
			require.NoError(t, s.Swap(ctx, "c", naming(first), naming(first)))
			assert.Equal(t, all, archiveOf(t, s, "c"), "the state has not changed")

			require.NoError(t, s.Swap(ctx, "c", naming(first), naming(second)))
			assert.Equal(t, map[string]string{ref: "text", second: "2"}, archiveOf(t, s, "c"))

			require.NoError(t, s.Swap(ctx, "c", naming(second), nil))
			assert.Equal(t, map[string]string{ref: "text"}, archiveOf(t, s, "c"))

			require.NoError(t, s.Put(ctx, "c", all))
			require.NoError(t, s.Swap(ctx, "c", nil, []byte("encrypted by a wrapper")))
			assert.Equal(t, all, archiveOf(t, s, "c"), "the store cannot tell what this state names")
		})
	}
}

// The stores know Winnow's own state by how it starts, so a change to that would leave notes behind.
func TestAConversationsSaveDropsACheckpointThatNothingNames(t *testing.T) {
	s, orphan := store.NewMemory(0), archive.Checkpoint.Ref("orphan")
	require.NoError(t, s.Put(t.Context(), "c", map[string]string{orphan: "orphan"}))
	conv, err := open(s, "c")
	require.NoError(t, err)
	defer conv.Close()
	res, err := conv.Fit(t.Context(), promptAt(20))
	require.NoError(t, err)
	require.Equal(t, winnow.Compacted, res.Report.Decision)
	assert.NotContains(t, archiveOf(t, s, "c"), orphan)
}
