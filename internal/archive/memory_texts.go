package archive

import (
	"container/heap"
	"strings"
)

// kind sorts a conversation's texts by how well it can do without them. The kinds are in the
// order in which they are evicted.
type kind int

const (
	// media is large, and a search does not look in it.
	media kind = iota
	plainText
	// note is small, and stands for many texts.
	note
	// kinds is the number of kinds.
	kinds
)

func kindOf(ref, text string) kind {
	switch {
	case len(ref) == noteRefLen:
		return note
	case IsMedia(text):
		return media
	}
	return plainText
}

// entryBytes is charged for each text on top of its length. It covers the entry, an owner in
// case the text is its conversation's only one, and their slots in maps that churn leaves sparse.
const entryBytes = 384

// cost returns the bytes that a text counts for against the bound.
func cost(id, ref, text string) int { return entryBytes + len(id) + len(ref) + len(text) }

// archives holds the texts of all conversations. Adding, removing or evicting one text takes
// time in proportion to the logarithm of the number of conversations.
type archives struct {
	used    int // bytes
	owners  map[string]*owner
	entries map[key]*entry
	largest ownerHeap
	// clock counts the texts that have been added.
	clock uint64
}

// owner is a conversation that has at least one text.
type owner struct {
	id   string
	used int // bytes
	// lastAdded is the clock's value when the conversation last added a text.
	lastAdded uint64
	heapIndex int
	// oldest has the text of each kind that was put longest ago. The others follow it in a ring.
	oldest [kinds]*entry
}

type key struct {
	owner *owner
	ref   string
}

type entry struct {
	key
	text       string
	kind       kind
	prev, next *entry
}

func (a *archives) find(id, ref string) *entry { return a.entries[key{a.owners[id], ref}] }

// list returns a conversation's texts of one kind, the oldest first.
func (a *archives) list(id string, k kind) []*entry {
	o := a.owners[id]
	if o == nil || o.oldest[k] == nil {
		return nil
	}
	all := []*entry{o.oldest[k]}
	for e := all[0].next; e != all[0]; e = e.next {
		all = append(all, e)
	}
	return all
}

// add makes a text the newest of its kind, in place of any that has the same reference. It copies
// the strings, because each may be a slice of a whole request body and would keep all of it alive.
func (a *archives) add(id, ref, text string) {
	old := a.find(id, ref)
	if old != nil && old.text == text {
		text = old.text
	} else {
		text = strings.Clone(text)
	}
	if old != nil {
		a.remove(old)
	}

	o, k := a.ownerOf(id), kindOf(ref, text)
	e := &entry{key: key{o, strings.Clone(ref)}, text: text, kind: k}
	if first := o.oldest[k]; first == nil {
		o.oldest[k], e.prev, e.next = e, e, e
	} else {
		e.prev, e.next = first.prev, first
		e.prev.next, e.next.prev = e, e
	}
	a.entries[e.key] = e
	a.clock++
	o.lastAdded = a.clock
	a.charge(o, cost(id, ref, text))
}

// ownerOf returns the owner with that id, which it creates if need be.
func (a *archives) ownerOf(id string) *owner {
	if a.owners == nil {
		a.owners, a.entries = map[string]*owner{}, map[key]*entry{}
	}
	o := a.owners[id]
	if o == nil {
		o = &owner{id: strings.Clone(id)}
		a.owners[o.id] = o
		heap.Push(&a.largest, o)
	}
	return o
}

func (a *archives) remove(e *entry) {
	o := e.owner
	e.prev.next, e.next.prev = e.next, e.prev
	if e.next == e {
		o.oldest[e.kind] = nil
	} else if o.oldest[e.kind] == e {
		o.oldest[e.kind] = e.next
	}
	delete(a.entries, e.key)
	a.charge(o, -cost(o.id, e.ref, e.text))
	if o.oldest == [kinds]*entry{} {
		heap.Remove(&a.largest, o.heapIndex)
		delete(a.owners, o.id)
	}
}

func (a *archives) charge(o *owner, bytes int) {
	a.used += bytes
	o.used += bytes
	heap.Fix(&a.largest, o.heapIndex)
}

// evictDownTo removes one text at a time, each from the conversation that then holds the most.
func (a *archives) evictDownTo(limit int) {
	for a.used > limit {
		for _, e := range a.largest[0].oldest {
			if e != nil {
				a.remove(e)
				break
			}
		}
	}
}

// ownerHeap implements [heap.Interface]. Its first owner is the one that holds the most. Among
// owners that hold the same, it is the one that has gone longest without adding a text.
type ownerHeap []*owner

func (h *ownerHeap) Len() int { return len(*h) }

func (h *ownerHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.used > b.used || a.used == b.used && a.lastAdded < b.lastAdded
}

func (h *ownerHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].heapIndex, s[j].heapIndex = i, j
}

func (h *ownerHeap) Push(x any) {
	o := x.(*owner)
	o.heapIndex = len(*h)
	*h = append(*h, o)
}

func (h *ownerHeap) Pop() any {
	s, last := *h, len(*h)-1
	o := s[last]
	s[last], *h = nil, s[:last]
	return o
}
