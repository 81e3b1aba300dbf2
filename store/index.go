package store

import (
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/winnow/winnow"
)

// stampFile gets new random contents before each change to the packs, which tells other processes that
// their indexes are stale. It is never synced, since no index outlives a power cut.
const stampFile = "stamp"

// index says where each text is in one conversation's packs. It exists only in memory. Other
// processes may change the packs, so it is brought up to date before every use.
type index struct {
	dir string
	// stamp is what stampFile held when the index was right, or "" if it must be read again.
	stamp string
	// If several packs have a reference, places has the newest.
	places map[string]place
	// counts has the number of texts in each pack, and last is the highest number of a pack.
	counts map[int]int
	last   int
}

// holds reports whether the packs have that very text under ref, undamaged.
func (x *index) holds(ref, text string) bool {
	at, ok := x.places[ref]
	if !ok {
		return false
	}
	saved, err := readPacked(x.dir, ref, at)
	return err == nil && saved == text
}

// update reads the packs' lists again if someone else has changed them. If nobody has, its cost does
// not grow with the archive.
func (x *index) update(ctx context.Context) error {
	stamp, _ := os.ReadFile(filepath.Join(x.dir, stampFile)) // Without one, the packs are read.
	if x.stamp != "" && x.stamp == string(stamp) {
		return nil
	}
	*x = index{dir: x.dir, stamp: string(stamp), places: map[string]place{}, counts: map[int]int{}}
	files, err := os.ReadDir(x.dir)
	if err != nil {
		return unlessMissing(err)
	}
	var numbers []int
	for _, file := range files {
		if number := packNumber(file.Name()); number > 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	for _, number := range numbers {
		if err := errors.Join(ctx.Err(), x.read(number)); err != nil {
			return err
		}
	}
	if x.stamp == "" {
		_ = x.change(func() error { return nil }) // A failure only makes the next use slower.
	}
	return nil
}

func (x *index) read(number int) (err error) {
	x.last = max(x.last, number)
	x.counts[number], err = readPlaces(x.dir, number, x.places)
	return err
}

// change runs do, which changes the packs and keeps the index right unless it fails.
func (x *index) change(do func() error) error {
	x.stamp = ""
	stamp := rand.Text()
	err := os.WriteFile(filepath.Join(x.dir, stampFile), []byte(stamp), fileMode)
	if err == nil {
		err = do()
	}
	if err == nil {
		x.stamp = stamp
	}
	return err
}

// writePack makes texts the whole of the pack with that number, or removes the pack if there are none.
func (x *index) writePack(ctx context.Context, number int, texts map[string]string) error {
	return x.change(func() error {
		if len(texts) == 0 {
			delete(x.counts, number)
			return unlessMissing(os.Remove(packPath(x.dir, number)))
		}
		if err := write(ctx, x.dir, packName(number), encodePack(texts)...); err != nil {
			return err
		}
		return x.read(number)
	})
}

// put adds a pack with those of the texts that the earlier packs lack or cannot give back whole.
func (x *index) put(ctx context.Context, texts map[string]string) error {
	fresh := make(map[string]string, len(texts))
	for ref, text := range texts {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !x.holds(ref, text) {
			fresh[ref] = text
		}
	}
	if len(fresh) == 0 {
		return finishKilledWrite(x.dir)
	}
	return x.writePack(ctx, x.last+1, fresh)
}

// remove rewrites the packs that hold any of refs. It also rewrites those with a text that the index
// does not lead to, which may be a damaged or an older copy of one of them.
func (x *index) remove(ctx context.Context, refs []string) error {
	for _, ref := range refs {
		delete(x.places, ref)
	}
	kept := map[int][]string{}
	for ref, at := range x.places {
		kept[at.pack] = append(kept[at.pack], ref)
	}
	for _, number := range slices.Sorted(maps.Keys(x.counts)) {
		if n := len(kept[number]); n > 0 && n == x.counts[number] {
			continue
		}
		texts := map[string]string{}
		for _, ref := range kept[number] {
			text, err := readPacked(x.dir, ref, x.places[ref])
			if err == nil {
				texts[ref] = text
			} else if !errors.Is(err, winnow.ErrNotFound) {
				x.stamp = ""
				return err
			}
			delete(x.places, ref)
		}
		if err := x.writePack(ctx, number, texts); err != nil {
			return err
		}
	}
	return nil
}

const (
	// maxCachedPlaces bounds an indexCache. A place takes about 100 bytes.
	maxCachedPlaces = 100_000
	// placesPerIndex is what an index counts for on top of its places.
	placesPerIndex = 10
)

// indexCache keeps the indexes of the conversations that were used most recently. It keeps the
// latest one whatever its size, since a search would otherwise read it again for every text.
type indexCache struct {
	mu     sync.Mutex
	byDir  map[string]*list.Element
	order  list.List // of *index, the least recently used first
	places int
}

// take removes a directory's index from the cache and returns it, or returns an empty one. Only
// the holder of the directory's lock may call it.
func (c *indexCache) take(dir string) *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.byDir[dir]; element != nil {
		return c.remove(element)
	}
	return &index{dir: dir}
}

// keep puts an index that was taken back into the cache.
func (c *indexCache) keep(x *index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byDir == nil {
		c.byDir = map[string]*list.Element{}
	}
	c.byDir[x.dir] = c.order.PushBack(x)
	c.places += placesPerIndex + len(x.places)
	for c.places > maxCachedPlaces && c.order.Len() > 1 {
		c.remove(c.order.Front())
	}
}

func (c *indexCache) remove(element *list.Element) *index {
	x := c.order.Remove(element).(*index)
	delete(c.byDir, x.dir)
	c.places -= placesPerIndex + len(x.places)
	return x
}
