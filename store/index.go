package store

import (
	"bytes"
	"container/list"
	"context"
	"os"
	"slices"
	"sync"
)

// index says where each text is in one conversation's packs. It exists only in memory. Other
// processes may add packs or delete the conversation, so it is brought up to date before every use.
type index struct {
	dir string
	// places is nil until the packs have been read. If several packs have a reference, the newest counts.
	places map[string]place
	// last is the number of the newest pack that has been read, and lastHeading is how that pack starts.
	last        int
	lastHeading []byte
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

// update reads the packs that are new. If there are none, its cost does not grow with the archive.
func (x *index) update(ctx context.Context) error {
	if x.last > 0 {
		heading, err := readAt(packPath(x.dir, x.last), 0, maxHeadingBytes)
		if err != nil || !bytes.Equal(heading, x.lastHeading) {
			*x = index{dir: x.dir} // The conversation was deleted, and may have been started again.
		}
	}
	if x.places == nil {
		return x.readAll(ctx)
	}
	for {
		if err := x.read(ctx, x.last+1); err != nil {
			return unlessMissing(err)
		}
	}
}

// readAll lists the directory instead of counting up from 1, so that a lost pack does not hide later ones.
func (x *index) readAll(ctx context.Context) error {
	files, err := os.ReadDir(x.dir)
	if unlessMissing(err) != nil {
		return err
	}
	var numbers []int
	for _, file := range files {
		if number := packNumber(file.Name()); number > 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	x.places = map[string]place{}
	for _, number := range numbers {
		if err := x.read(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) read(ctx context.Context, number int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	heading, err := readAt(packPath(x.dir, number), 0, maxHeadingBytes)
	if err != nil {
		return err
	}
	x.last, x.lastHeading = number, heading
	return readPlaces(x.dir, number, x.places)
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
