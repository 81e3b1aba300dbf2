package wire

import (
	"slices"

	"github.com/winnow/winnow/internal/rawjson"
)

// A reply can cite a document or a search result by its number in the request, and a web page
// by its address. A provider refuses a citation whose source is not there. So when a compaction
// removes a source, the citations of it are removed too, and those of later sources are
// renumbered. The text that they were attached to stays.
//
// What becomes of a citation depends only on the messages before it. It therefore goes out the
// same in every request until the next compaction, and costs no cache.

// sourceKind tells apart the kinds of source, which are numbered separately.
type sourceKind int

const (
	documentSource sourceKind = iota
	searchSource
	webSource // A web page is cited by its name alone.
	sourceKinds
)

// source is something that a reply can cite.
type source struct {
	kind sourceKind
	// name is the title or the address by which a citation knows the source. It may be empty.
	name string
	// content is the JSON of what the source says.
	content string
}

// citation is what a citation says of its source.
type citation struct {
	kind  sourceKind
	name  string
	index int
}

// citing is how a format writes sources and citations.
type citing struct {
	// sources returns the sources in a block, in the order in which they are numbered.
	sources func(block rawjson.Value) []source
	// list returns the citations of a block.
	list func(block rawjson.Value) rawjson.Value
	// read reads one citation, and reports whether it points at something in the request.
	read func(v rawjson.Value) (citation, bool)
	// renumber returns a citation with another index.
	renumber func(v rawjson.Value, index int) string
	// rewrite returns a block with other citations, of which there may be none.
	rewrite func(block rawjson.Value, citations []string) string
}

// in returns the sources in a message, and reports whether the message has citations.
func (c *citing) in(message rawjson.Value) (sources []source, cites bool) {
	for block := range message.Get(contentKey).Elements() {
		sources = append(sources, c.sources(block)...)
		cites = cites || c.list(block).IsArray() && c.list(block).Len() > 0
	}
	return sources, cites
}

// mendCitations makes the citations in the written entries agree with the sources in them.
func (w *writer) mendCitations() {
	b, c := w.body, w.body.format.citing
	if !b.traits.has(hasCitations) {
		return
	}
	var fates sourceFates
	next := 0 // This is the first of the body's items whose sources are not accounted for.
	for i := range w.entries {
		e := &w.entries[i]
		message := e.value()
		sources, cites := c.in(message)
		if len(sources) == 0 && !cites {
			continue
		}
		var had []source
		for ; b.owns(e.item) && next <= e.item.index; next++ {
			fates.account(had, nil)
			had = b.items[next].sources
		}
		if fates.account(had, sources); cites {
			e.raw = c.mend(message, &fates)
		}
	}
}

// mend returns a message with each of its citations kept, renumbered or removed.
func (c *citing) mend(message rawjson.Value, fates *sourceFates) string {
	var blocks []string
	changed := false
	for block := range message.Get(contentKey).Elements() {
		var was, is []string
		for v := range c.list(block).Elements() {
			was = append(was, v.Raw())
			cited, ok := c.read(v)
			if !ok {
				is = append(is, v.Raw())
			} else if index, kept := fates[cited.kind].find(cited); kept && index == cited.index {
				is = append(is, v.Raw())
			} else if kept {
				is = append(is, c.renumber(v, index))
			}
		}
		if slices.Equal(was, is) {
			blocks = append(blocks, block.Raw())
		} else {
			blocks, changed = append(blocks, c.rewrite(block, is)), true
		}
	}
	if !changed {
		return message.Raw()
	}
	return message.Edit().Set(contentKey, rawjson.List(blocks...)).String()
}

// sourceFates records what has become of the sources so far, for each kind.
type sourceFates [sourceKinds]numbering

// account records that a message which had some sources goes out with others.
func (f *sourceFates) account(had, has []source) {
	for _, s := range had {
		kept := len(has) > 0 && has[0] == s
		if kept {
			has = has[1:]
		}
		f[s.kind].old(s.name, kept)
	}
	for _, s := range has {
		n := &f[s.kind]
		n.oldIndex, n.changed = append(n.oldIndex, gone), true
	}
}

// gone is the index of a source in a request that does not have it.
const gone = -1

// numbering relates the sources of one kind in the decoded body to those that are written.
type numbering struct {
	// newIndex has an element for each source of the body, and oldIndex has one for each source
	// that is written.
	newIndex, oldIndex []int
	// named lists the old indices of the sources with each name, in order.
	named map[string][]int
	// lost holds the names of the sources that are gone.
	lost    map[string]bool
	changed bool
}

// old records the next source of the body.
func (n *numbering) old(name string, kept bool) {
	if n.named == nil {
		n.named, n.lost = map[string][]int{}, map[string]bool{}
	}
	index := len(n.newIndex)
	n.named[name] = append(n.named[name], index)
	if kept {
		n.newIndex, n.oldIndex = append(n.newIndex, len(n.oldIndex)), append(n.oldIndex, index)
	} else {
		n.newIndex, n.lost[name], n.changed = append(n.newIndex, gone), true, true
	}
}

// find returns the index that a citation must now have, and reports whether it can stay.
//
// The model numbers its citations by the request that it was sent, and some sources may already
// have been missing from that. So the index may count all the body's sources, or only those that
// are written, or anything between. A citation stays only if its name leaves no doubt.
func (n *numbering) find(c citation) (index int, ok bool) {
	if !n.changed || c.kind == webSource {
		return c.index, !n.lost[c.name]
	}
	first, last := c.index, len(n.newIndex)-1
	if c.index < len(n.oldIndex) && n.oldIndex[c.index] >= first {
		last = n.oldIndex[c.index]
	}
	if c.name != "" {
		named := n.named[c.name]
		from, _ := slices.BinarySearch(named, first)
		to, _ := slices.BinarySearch(named, last+1)
		if from >= to {
			return gone, false
		}
		first, last = named[from], named[to-1]
	}
	if first != last {
		return gone, false
	}
	return n.newIndex[first], n.newIndex[first] != gone
}
