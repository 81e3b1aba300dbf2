package tokens

// windowBytes is how much of a long piece is merged at a time. It is small enough for the stack.
const windowBytes = 8 * maxToken

// mergeLong counts the tokens in a piece of any length, in linear time, by merging one window of it at a time.
//
// The count is exact, for this reason. A sequence of tokens is the result of merging its text if and only
// if every two neighbours in it, when their text is merged alone, come out as those same two tokens. (If
// merging the whole joined anything across their boundary, the first such join would happen there too.)
//
// Each window therefore starts at a token that the window before it found, well before the place where
// that window was cut off. If the new window finds the same token there, the two sequences overlap in it,
// and together they form one sequence in which all neighbours pass that test.
func (v *vocabulary) mergeLong(piece string) int {
	var (
		tree  [2 * windowBytes]uint64
		links [windowBytes + 1]link
	)
	count, ok := window{tree[:], links[:]}.slide(v, piece)
	for size := 4 * windowBytes; !ok; size *= 4 {
		// No text is known to need a wider window, but the count is exact even if one does.
		count, ok = newWindow(size).slide(v, piece)
	}
	return count
}

// window is the working memory for merging up to len(links)-1 bytes.
type window struct {
	// tree finds the lowest join. For a text of n bytes, leaf n+i holds rank<<32 | i, with the rank of the
	// token that the part at offset i and the next part would make. Every other node holds the lower of its
	// two children, so node 1 holds the lowest of all.
	tree []uint64
	// links has the neighbours of each part, at the offset where that part starts.
	links []link
}

type link struct{ prev, next int32 }

func newWindow(size int) window {
	return window{make([]uint64, 2*size), make([]link, size+1)}
}

// slide counts the tokens in piece. It reports false if two windows disagree about the token that they share.
func (w window) slide(v *vocabulary, piece string) (count int, ok bool) {
	size := len(w.links) - 1
	shared := int32(0) // the length of the token that this window has to begin with
	for {
		n := min(size, len(piece))
		w.merge(v, piece[:n])
		if shared > 0 && w.links[0].next != shared {
			return 0, false
		}
		keep := int32(n)
		if n < len(piece) {
			keep -= keep / 4
		}
		start := int32(0)
		for ; int(start) < n && w.links[start].next <= keep; start = w.links[start].next {
			count++
		}
		if n == len(piece) || start == 0 {
			return count, n == len(piece)
		}
		piece, shared = piece[start:], w.links[start].next-start
	}
}

// merge merges text. Afterwards, following the links from offset 0 gives its tokens.
func (w window) merge(v *vocabulary, text string) {
	const none = uint64(noRank) << 32
	n := int32(len(text))
	tree, links := w.tree[:2*n], w.links[:n+1]
	for i := range n {
		links[i] = link{i - 1, i + 1}
		tree[n+i] = none
		if i+1 < n {
			tree[n+i] = uint64(v.pairs[uint16(text[i])|uint16(text[i+1])<<8])<<32 | uint64(i)
		}
	}
	for i := n - 1; i > 0; i-- {
		tree[i] = min(tree[2*i], tree[2*i+1])
	}
	set := func(start int32, r rank) {
		best := uint64(r)<<32 | uint64(start)
		for i := n + start; i > 0; i >>= 1 {
			tree[i] = best
			best = min(best, tree[i^1])
		}
	}
	rankOf := func(start, end int32) rank {
		return v.rank(keyOf(text, int(start), int(end)), text[start:end])
	}

	for tree[1] < none {
		start := int32(uint32(tree[1]))
		middle := links[start].next
		end := links[middle].next
		links[start].next, links[end].prev = end, start

		set(middle, noRank)
		if before := links[start].prev; before >= 0 {
			set(before, rankOf(before, end))
		}
		if end < n {
			set(start, rankOf(start, links[end].next))
		} else {
			set(start, noRank)
		}
	}
}
