package recall

import (
	"context"
	"hash/maphash"
	"sync/atomic"

	"github.com/winnow/winnow/llm"
)

// Archive is one conversation's removed texts and its catalog.
type Archive interface {
	// Get returns a text, or an error that wraps archive.ErrNotFound.
	Get(ctx context.Context, ref string) (string, error)
	// Refs lists the references, sorted.
	Refs(ctx context.Context) ([]string, error)
}

// Searcher searches one conversation. All that it holds is a cache, so no result depends on what it has
// seen before. [Searcher.Handle] may be called at any time, and the other methods by one goroutine at once.
type Searcher struct {
	archive Archive
	// ranker is nil if the caller has none.
	ranker  *rankGuard
	indexes indexes
	listing atomic.Pointer[listing]
	// prepared is the number of leading messages that have been indexed ahead of a search, or -1 before any call.
	prepared int
	answers  answers
}

// New returns a Searcher, and does no I/O. The ranker may be nil.
func New(a Archive, r Ranker) *Searcher {
	s := &Searcher{archive: a, ranker: newRankGuard(r), indexes: indexes{seed: maphash.MakeSeed()}, prepared: -1}
	s.listing.Store(&listing{})
	return s
}

// Forget frees all that the searcher holds.
func (s *Searcher) Forget() {
	s.listing.Store(&listing{})
	s.prepared, s.answers = 0, answers{}
	s.indexes.mu.Lock()
	defer s.indexes.mu.Unlock()
	s.indexes.bySum, s.indexes.byRef = nil, nil
}

// prepareBytes is how much is indexed in one call that needs no search. It takes a few milliseconds, and is
// more than most steps bring, so that the index catches up.
const prepareBytes = 256 << 10

// Prepare indexes some of the messages that it has not met yet, so that no search has to wait for all of them.
// It does nothing the first time, since a service may make a new Searcher for each request.
//
// Texts leave a history that is fed back, and may then leave the store too. So whenever the index has doubled,
// it is cut down to what that history still stands for.
func (s *Searcher) Prepare(ctx context.Context, messages []llm.Message, h func() History) {
	if s.prepared = min(s.prepared, len(messages)); s.prepared < 0 {
		s.prepared = 0
		return
	}
	if s.indexes.doubled() {
		if h := h(); h.Page != "" {
			_, _ = s.corpusOf(ctx, h) // If the archive fails, a search will report it.
		}
	}
	for size := 0; s.prepared < len(messages) && size < prepareBytes; s.prepared++ {
		for _, p := range messages[s.prepared].Parts {
			if p.Text != "" && messages[s.prepared].Role != llm.RoleSystem {
				s.indexes.of(p.Text)
				size += len(p.Text)
			}
		}
	}
}
