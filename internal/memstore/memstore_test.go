package memstore

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The contract that all stores share is tested on store.Memory.

// roomFor returns a store that holds n of the texts that put archives.
func roomFor(n int) *Store { return New(n * cost(key{"c", "a"}, "text")) }

func put(t *testing.T, s *Store, refs ...string) error {
	texts := map[string]string{}
	for _, ref := range refs {
		texts[ref] = "text"
	}
	return s.Put(t.Context(), "c", texts)
}

func assertRefs(t *testing.T, s *Store, want ...string) {
	t.Helper()
	refs, err := s.Refs(t.Context(), "c")
	require.NoError(t, err)
	assert.Equal(t, want, refs)
}

func TestTheTextPutLongestAgoIsEvictedAndStateIsNot(t *testing.T) {
	s := roomFor(3)
	require.NoError(t, s.Swap(t.Context(), "c", nil, make([]byte, 10_000)))
	for _, ref := range []string{"c", "b", "a", "c", "d"} {
		require.NoError(t, put(t, s, ref))
	}
	assertRefs(t, s, "a", "c", "d")
	state, err := s.Load(t.Context(), "c")
	require.NoError(t, err)
	assert.Len(t, state, 10_000)
}

func TestABatchThatCannotFitChangesNothing(t *testing.T) {
	s := roomFor(2)
	require.NoError(t, put(t, s, "a", "b"))
	assert.ErrorContains(t, put(t, s, "c", "d", "e"), "3 texts need")
	assertRefs(t, s, "a", "b")
}

func TestItAgreesWithAPlainQueue(t *testing.T) {
	const limit = 2000
	type item struct {
		key
		text string
	}
	size := func(items []item) (n int) {
		for _, it := range items {
			n += cost(it.key, it.text)
		}
		return n
	}
	ids, refs := []string{"x", "y", "z"}, []string{"a", "b", "c", "d", "e"}
	rapid.Check(t, func(t *rapid.T) {
		s, queue := New(limit), []item(nil)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				id, texts, batch := rapid.SampledFrom(ids).Draw(t, "id"), map[string]string{}, []item(nil)
				for _, ref := range refs {
					if rapid.Bool().Draw(t, "in batch") {
						texts[ref] = strings.Repeat(ref, 150*rapid.IntRange(0, 2).Draw(t, "size"))
						batch = append(batch, item{key{id, ref}, texts[ref]})
					}
				}
				err := s.Put(t.Context(), id, texts)
				if require.Equal(t, size(batch) > limit, err != nil); err != nil {
					return
				}
				for _, added := range batch {
					queue = append(slices.DeleteFunc(queue, func(it item) bool { return it.key == added.key }), added)
				}
				for size(queue) > limit {
					queue = queue[1:]
				}
			},
			"delete": func(t *rapid.T) {
				id := rapid.SampledFrom(ids).Draw(t, "id")
				require.NoError(t, s.Delete(t.Context(), id))
				queue = slices.DeleteFunc(queue, func(it item) bool { return it.id == id })
			},
			"": func(t *rapid.T) {
				var held []item
				for _, id := range ids {
					refs, _ := s.Refs(t.Context(), id)
					for _, ref := range refs {
						text, err := s.Get(t.Context(), id, ref)
						require.NoError(t, err)
						held = append(held, item{key{id, ref}, text})
					}
				}
				require.ElementsMatch(t, queue, held)
				require.Equal(t, size(queue), s.used)
			},
		})
	})
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTinyTextsStayWithinTheBoundOnTheHeap(t *testing.T) {
	const limit = 4 << 20
	for _, conversations := range []int{1, 1 << 30} {
		before, s := liveBytes(), New(limit)
		for i := range 40_000 {
			require.NoError(t, s.Put(t.Context(), fmt.Sprint(i%conversations), map[string]string{fmt.Sprintf("%012x", i): "x"}))
		}
		assert.LessOrEqual(t, liveBytes()-before, limit, "%d conversations", conversations)
		runtime.KeepAlive(s)
	}
}

func TestASliceOfALargeBodyDoesNotKeepItAlive(t *testing.T) {
	before, s := liveBytes(), New(0)
	body := strings.Repeat("a", 16<<20)
	for range 2 {
		require.NoError(t, s.Put(t.Context(), body[:1], map[string]string{body[:12]: body[:100]}))
	}
	require.NoError(t, s.Swap(t.Context(), body[:1], nil, []byte(body)[:10]))
	assert.Less(t, liveBytes()-before, 1<<20)
	runtime.KeepAlive(s)
}

func TestAnEmptyStoreIsTiny(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(Store{}), uintptr(128))
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = New(0).Refs(t.Context(), "c") }), 1.0)
}
