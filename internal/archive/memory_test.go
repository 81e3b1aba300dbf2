package archive

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The contract that all stores share is tested on store.Memory.

// roomFor returns a store that holds n of the texts that put archives.
func roomFor(n int) *Memory { return NewMemory(n * cost("c", "a", "text")) }

// putIn is Put for a conversation that may have no state yet.
func putIn(ctx context.Context, s *Memory, id string, texts map[string]string) error {
	_ = s.Swap(ctx, id, nil, []byte("state"))
	return s.Put(ctx, id, texts)
}

func put(t *testing.T, s *Memory, refs ...string) error {
	texts := map[string]string{}
	for _, ref := range refs {
		texts[ref] = "text"
	}
	return putIn(t.Context(), s, "c", texts)
}

func assertRefs(t *testing.T, s *Memory, want ...string) {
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

func TestTheLargestConversationGivesWay(t *testing.T) {
	s := roomFor(6)
	require.NoError(t, put(t, s, "a", "b"))
	for i := range 100 {
		require.NoError(t, putIn(t.Context(), s, "x", map[string]string{string(rune(' ' + i%90)): "text"}))
	}
	assertRefs(t, s, "a", "b")

	// A batch that would fill the store alone gets only the room that the others leave.
	require.NoError(t, putIn(t.Context(), s, "x", map[string]string{"1": "text", "2": "text", "3": "text", "4": "text", "5": "text", "6": "text"}))
	assertRefs(t, s, "a", "b")
	refs, err := s.Refs(t.Context(), "x")
	require.NoError(t, err)
	assert.Equal(t, []string{"3", "4", "5", "6"}, refs)
}

func TestAConversationLosesMediaThenTextThenItsNotes(t *testing.T) {
	const image = "data:image/png;base64,AAAA"
	// They are put in another order, so that age alone would not evict them in this one.
	evicted := []string{Ref(image), "older", "newer", Catalog.Ref(""), Checkpoint.Ref("")}
	s := NewMemory(0)
	for _, i := range []int{3, 4, 1, 2} {
		require.NoError(t, put(t, s, evicted[i]))
	}
	require.NoError(t, putIn(t.Context(), s, "c", map[string]string{evicted[0]: image}))
	for i := range evicted[1:] {
		s.archives.evictDownTo(s.archives.used - 1)
		assertRefs(t, s, slices.Sorted(slices.Values(evicted[i+1:]))...)
	}
}

// item is a text in the model that TestItAgreesWithAPlainList compares with.
type item struct{ id, ref, text string }

func sizeHeld(items []item, id string) (n int) {
	for _, it := range items {
		if id == "" || it.id == id {
			n += cost(it.id, it.ref, it.text)
		}
	}
	return n
}

// evictOne applies the rule of eviction to items, which are in the order in which they were put.
// So are the ids, by the last Put of each.
func evictOne(items []item, ids []string) []item {
	largest := slices.MaxFunc(ids, func(a, b string) int { return sizeHeld(items, a) - sizeHeld(items, b) })
	own := slices.DeleteFunc(slices.Clone(items), func(it item) bool { return it.id != largest })
	victim := slices.MinFunc(own, func(a, b item) int { return int(kindOf(a.ref, a.text) - kindOf(b.ref, b.text)) })
	return slices.DeleteFunc(items, func(it item) bool { return it == victim })
}

func TestItAgreesWithAPlainList(t *testing.T) {
	const limit = 3000
	ids := []string{"w", "x", "y", "z"}
	refs := []string{"0", "1", "2", Catalog.Ref(""), Damaged.Ref(""), Checkpoint.Ref("")}
	contents := []string{"", strings.Repeat("t", 300), "data:image/png;base64,AAAA"}
	rapid.Check(t, func(t *rapid.T) {
		s, items, byLastPut := NewMemory(limit), []item(nil), []string(nil)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				id, texts, batch := rapid.SampledFrom(ids).Draw(t, "id"), map[string]string{}, []item(nil)
				for _, ref := range refs {
					if rapid.Bool().Draw(t, "in batch") {
						texts[ref] = rapid.SampledFrom(contents).Draw(t, "text")
						batch = append(batch, item{id, ref, texts[ref]})
					}
				}
				err := putIn(t.Context(), s, id, texts)
				if require.Equal(t, sizeHeld(batch, "") > limit, err != nil); err != nil {
					return
				}
				for _, added := range batch {
					items = append(slices.DeleteFunc(items, func(it item) bool { return it.id == id && it.ref == added.ref }), added)
					byLastPut = append(slices.DeleteFunc(byLastPut, func(other string) bool { return other == id }), id)
				}
				for sizeHeld(items, "") > limit {
					items = evictOne(items, byLastPut)
				}
			},
			"delete": func(t *rapid.T) {
				id := rapid.SampledFrom(ids).Draw(t, "id")
				require.NoError(t, s.Delete(t.Context(), id))
				items = slices.DeleteFunc(items, func(it item) bool { return it.id == id })
			},
			"": func(t *rapid.T) {
				var held []item
				for _, id := range ids {
					refs, _ := s.Refs(t.Context(), id)
					require.Equal(t, len(refs) > 0, s.archives.owners[id] != nil)
					for _, ref := range refs {
						text, err := s.Get(t.Context(), id, ref)
						require.NoError(t, err)
						held = append(held, item{id, ref, text})
					}
				}
				require.ElementsMatch(t, items, held)
				require.Equal(t, sizeHeld(items, ""), s.archives.used)
			},
		})
	})
}

func BenchmarkPutIntoAFullStore(b *testing.B) {
	for _, conversations := range []int{10, 10_000} {
		b.Run(fmt.Sprint(conversations, " conversations"), func(b *testing.B) {
			s, text, n := NewMemory(32<<20), strings.Repeat("x", 1000), 0
			putNext := func() {
				n++
				_ = putIn(b.Context(), s, strconv.Itoa(n%conversations), map[string]string{strconv.Itoa(n): text})
			}
			for range 30_000 {
				putNext()
			}
			for b.Loop() {
				putNext()
			}
		})
	}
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
		before, s := liveBytes(), NewMemory(limit)
		for i := range 40_000 {
			require.NoError(t, putIn(t.Context(), s, fmt.Sprint(i%conversations), map[string]string{fmt.Sprintf("%012x", i): "x"}))
		}
		s.states = nil // They are outside the bound.
		assert.LessOrEqual(t, liveBytes()-before, limit, "%d conversations", conversations)
		runtime.KeepAlive(s)
	}
}

func TestASliceOfALargeBodyDoesNotKeepItAlive(t *testing.T) {
	before, s := liveBytes(), NewMemory(0)
	body := strings.Repeat("a", 16<<20)
	for range 2 {
		require.NoError(t, putIn(t.Context(), s, body[:1], map[string]string{body[:12]: body[:100]}))
	}
	require.NoError(t, s.Swap(t.Context(), body[:2], nil, []byte(body)[:10]))
	assert.Less(t, liveBytes()-before, 1<<20)
	runtime.KeepAlive(s)
}

func TestAnEmptyStoreIsTiny(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(Memory{}), uintptr(128))
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = NewMemory(0).Refs(t.Context(), "c") }), 1.0)
}
