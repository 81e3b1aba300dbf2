package recall

import (
	"hash/maphash"
	"sync"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// index lists the terms in each passage of one text. It holds none of the text, and never changes.
//
// There is no list of the passages that hold a term. Going through the keys of 70 MB takes some
// milliseconds, and in return any set of texts can be searched, with nothing to undo when one is deleted.
type index struct {
	ref string
	// sum is the text's key in the searcher's cache.
	sum      uint64
	escaped  int
	passages []passage
	keys     []key
	// stamp is the date with which the text starts, or "".
	stamp string
}

// size returns the length of the text, or 0 for media.
func (x *index) size() int {
	if len(x.passages) == 0 {
		return 0
	}
	return int(x.passages[len(x.passages)-1].to)
}

// passage holds the bounds of a passage in its text, and where its keys end.
type passage struct{ from, to, lead, keys int32 }

// key is the hash of a term. In an index, its lowest bits count the term's repeats in the passage.
type key uint32

const mostRepeats = 3

// The constants of FNV-1a, which unlike the runtime's hash is the same in every process.
const fnvStart, fnvPrime = 14695981039346656037, 1099511628211

func keyOf(term string) key {
	h := uint64(fnvStart)
	for i := range len(term) {
		h = (h ^ uint64(term[i])) * fnvPrime
	}
	return key(h>>32^h) &^ mostRepeats
}

// indexOf indexes a text. Media has no passages.
func indexOf(text plaintext.Passages, sum uint64) *index {
	raw := text.Raw
	x := &index{ref: archive.Ref(raw), sum: sum, escaped: text.Escaped, stamp: stampOf(raw)}
	if archive.IsMedia(raw) {
		return x
	}
	b := builders.Get().(*builder)
	defer builders.Put(b)
	b.keys = b.keys[:0]
	for p := range text.All() {
		b.add(text.Readable(raw[p.From:p.To]))
		x.passages = append(x.passages, passage{int32(p.From), int32(p.To), int32(p.Lead), int32(len(b.keys))})
	}
	x.keys = append(x.keys, b.keys...)
	return x
}

// builder turns text into keys. Stemming is slow, so it remembers the keys of each word by the word's hash.
type builder struct {
	words map[uint64][]key
	keys  []key
	// start is where the keys of the present passage start, and at is where one with those bits last went.
	start int
	at    [1 << 10]int
}

var builders = sync.Pool{New: func() any { return &builder{words: map[uint64][]key{}} }}

// mostWords bounds the memory of a builder.
const mostWords = 1 << 16

// inWord marks the bytes that may be inside a word. The splitter decides, but it need not see the others.
var inWord = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= utf8.RuneSelf || c == '_' || c == '.' || c == '\'' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return table
}()

// eachWord calls visit with each run of the bytes that may be in a word, and its hash.
func eachWord(text string, visit func(word string, hash uint64)) {
	for i := 0; i < len(text); i++ {
		start, h := i, uint64(fnvStart)
		for ; i < len(text) && inWord[text[i]]; i++ {
			h = (h ^ uint64(text[i])) * fnvPrime
		}
		if i > start {
			visit(text[start:i], h)
		}
	}
}

// eachTerm calls visit with each term of a text, as an index has them.
func eachTerm(text string, visit func(term string)) {
	var splitter plaintext.TermSplitter
	eachWord(text, func(word string, _ uint64) { splitter.Each(word, visit) })
}

// add adds the keys of one passage.
func (b *builder) add(text string) {
	var splitter plaintext.TermSplitter
	b.start = len(b.keys)
	eachWord(text, func(word string, hash uint64) {
		keys, known := b.words[hash]
		if !known {
			keys = b.learn(&splitter, word, hash)
		}
		for _, k := range keys {
			at := &b.at[k>>2%key(len(b.at))]
			if *at < b.start || *at >= len(b.keys) || b.keys[*at]&^mostRepeats != k {
				*at, b.keys = len(b.keys), append(b.keys, k)
			} else if b.keys[*at]&mostRepeats < mostRepeats {
				b.keys[*at]++
			}
		}
	})
}

func (b *builder) learn(splitter *plaintext.TermSplitter, word string, hash uint64) (keys []key) {
	splitter.Each(word, func(term string) { keys = append(keys, keyOf(term)) })
	if len(b.words) == mostWords {
		clear(b.words)
	}
	b.words[hash] = keys
	return keys
}

// indexes holds the index of each text that a conversation has had. It is safe for concurrent use.
type indexes struct {
	seed  maphash.Seed
	mu    sync.Mutex
	bySum map[uint64]*index
	byRef map[string]*index
	// checked is how many there were when they were last trimmed, or found to have doubled.
	checked int
}

func (c *indexes) sum(raw string) uint64 { return maphash.String(c.seed, raw) }

// find returns the index of the text with that sum or that reference, or nil.
func (c *indexes) find(sum uint64, ref string) *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ref != "" {
		return c.byRef[ref]
	}
	return c.bySum[sum]
}

// of returns the index of a text, and makes it if need be.
func (c *indexes) of(raw string) *index {
	sum := c.sum(raw)
	x := c.find(sum, "")
	if x == nil {
		x = indexOf(plaintext.PassagesOf(raw), sum)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.put(x)
	}
	return x
}

func (c *indexes) put(x *index) {
	if c.bySum == nil {
		c.bySum, c.byRef = map[uint64]*index{}, map[string]*index{}
	}
	c.bySum[x.sum], c.byRef[x.ref] = x, x
}

// doubled reports whether the indexes have doubled in number since it last did so, or since they were trimmed.
func (c *indexes) doubled() bool {
	const few = 256
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.bySum) <= 2*c.checked+few {
		return false
	}
	c.checked = len(c.bySum)
	return true
}

// trim forgets all other texts than these, once the others are a good part.
func (c *indexes) trim(texts []text) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.bySum) > len(texts)+len(texts)/4+16 {
		c.bySum, c.byRef = nil, nil
		for _, t := range texts {
			c.put(t.index)
		}
	}
	c.checked = len(c.bySum)
}
