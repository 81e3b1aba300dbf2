package recall

import (
	"context"
	"errors"
	"fmt"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// Searcher searches one conversation's archive. It is safe for concurrent use. Between calls it holds
// no text, and only the references that its index keeps.
type Searcher struct {
	archive Archive
	index   *searchIndex
	// ranker is nil if the caller has none.
	ranker *rankGuard
}

// New returns a Searcher, and does no I/O. The ranker may be nil.
func New(a Archive, r Ranker) *Searcher {
	return &Searcher{archive: a, index: newIndex(a), ranker: newRankGuard(r)}
}

// best returns the passages that match a query, from the best. If the caller's ranker fails, the
// order is the built-in one and the warning says why.
func (s *Searcher) best(ctx context.Context, query Query, texts *reader) (passages []int, warning, err error) {
	passages = rankByWords(query, texts.Found)
	if s.ranker == nil {
		return passages, nil, nil
	}
	var offered []int
	var shown []string
	for _, n := range candidates(passages, texts.Found) {
		p, err := texts.piece(ctx, n)
		if err != nil {
			return nil, nil, err
		}
		if p.raw() != "" {
			offered, shown = append(offered, n), append(shown, p.redacted())
		}
	}
	order, warning := s.ranker.Order(ctx, plaintext.Redact(query.Text), shown)
	if warning != nil {
		return passages, warning, ctx.Err()
	}
	for i, at := range order {
		order[i] = offered[at]
	}
	return order, nil, nil
}

// reader reads the passages of one search from the archive.
type reader struct {
	*Found
	archive Archive
	read    map[int]plaintext.Passages
}

func newReader(a Archive, found *Found) *reader {
	return &reader{Found: found, archive: a, read: map[int]plaintext.Passages{}}
}

// get returns a text, or "" if it has been evicted.
func (r *reader) get(ctx context.Context, ref string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	text, err := r.archive.Get(ctx, ref)
	if errors.Is(err, archive.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("winnow: recall ref %s: %w", ref, err)
	}
	return text, nil
}

// piece is a passage in its text.
type piece struct {
	Span
	whole plaintext.Passages
	// text is the index of the text among those of the search.
	text int
}

// piece returns the passage with that number. It is empty if its text has been evicted.
func (r *reader) piece(ctx context.Context, n int) (piece, error) {
	at, span := r.TextOf(n), r.SpanOf(n)
	whole, ok := r.read[at]
	if !ok {
		raw, err := r.get(ctx, r.Texts[at].Ref())
		if err != nil {
			return piece{}, err
		}
		whole = plaintext.PassagesOf(raw)
		r.read[at] = whole
	}
	if span.To > len(whole.Raw) {
		return piece{}, nil
	}
	return piece{span, whole, at}, nil
}

func (p piece) raw() string      { return p.whole.Raw[p.From:p.To] }
func (p piece) readable() string { return p.whole.Readable(p.raw()) }

// redacted returns the piece as it may be copied elsewhere. JSON's escapes can hide a credential
// from the first pass.
func (p piece) redacted() string {
	return plaintext.Redact(p.whole.Readable(plaintext.RedactPiece(p.whole.Raw, p.From, p.To)))
}
