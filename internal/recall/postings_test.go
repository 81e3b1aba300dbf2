package recall

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryListComesBackAsItWasAdded(t *testing.T) {
	for _, passages := range []int{0, 1, 7, 3000} {
		random := rand.New(rand.NewPCG(1, uint64(passages)))
		var b postingsBuilder
		want := map[termKey][]Posting{termKeyOf("absent"): nil}
		for n := range int32(passages) {
			counts := map[termKey]int32{}
			for range 30 {
				key := termKeyOf(fmt.Sprint(random.IntN(1 + random.IntN(5000))))
				b.Add(key, int(n))
				counts[key]++
			}
			for key, count := range counts {
				want[key] = append(want[key], Posting{n, count})
			}
		}
		shape, buckets := b.Pack(passages)
		require.True(t, shape.Valid())
		for key, list := range want {
			got, ok := shape.Find(string(buckets[shape.Bucket(key)]), key)
			require.True(t, ok)
			require.Equal(t, list, got)
		}
	}
}

// Such gaps and counts take more than one word in unary.
func TestLongGapsAndHighCountsComeBack(t *testing.T) {
	const passages = 5000
	var b postingsBuilder
	want := map[termKey][]Posting{}
	for key := range termKey(20) {
		for n := range int32(passages) {
			if n < 40*int32(key) || n == passages-1 {
				want[key] = append(want[key], Posting{n, 1 + n%200})
				for range 1 + n%200 {
					b.Add(key, int(n))
				}
			}
		}
	}
	shape, buckets := b.Pack(passages)
	for key, list := range want {
		bucket := string(buckets[shape.Bucket(key)])
		got, ok := shape.Find(bucket, key)
		require.True(t, ok)
		require.Equal(t, list, got)
	}
	_, ok := shape.Find(string(buckets[0][:len(buckets[0])-2]), 19)
	assert.False(t, ok, "a bucket that was cut short is damaged")
}

func TestADamagedBucketNamesNoPassageThatDoesNotExist(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := Shape{Buckets: 1 << 26, Passages: 10}
		list, _ := shape.Find(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bucket")), termKey(rapid.Uint32Range(0, 3).Draw(t, "key")))
		for _, p := range list {
			assert.True(t, p.Passage >= 0 && int(p.Passage) < shape.Passages)
		}
	})
}
