package store

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheIndexCacheKeepsTheLatestWithinItsBound(t *testing.T) {
	indexOf := func(dir string, texts int) *index {
		x := &index{dir: dir, places: map[string]place{}}
		for i := range texts {
			x.places[strconv.Itoa(i)] = place{}
		}
		return x
	}
	var cache indexCache
	cache.keep(indexOf("used again", maxCachedPlaces/3))
	cache.keep(indexOf("idle", maxCachedPlaces/3))
	cache.keep(cache.take("used again"))
	cache.keep(indexOf("new", maxCachedPlaces/3))
	assert.Nil(t, cache.take("idle").places)
	assert.NotNil(t, cache.take("used again").places)

	cache.keep(indexOf("larger than the bound", maxCachedPlaces+1))
	assert.Nil(t, cache.take("new").places)
	assert.NotNil(t, cache.take("larger than the bound").places)
	assert.Zero(t, cache.places)
}
