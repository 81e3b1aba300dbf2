package recall

import "context"

// Ranker is a caller's own measure of how well passages answer a query.
type Ranker interface {
	// Rank returns one score for each passage. Higher is better.
	Rank(ctx context.Context, query string, passages []string) ([]float64, error)
}

// Searcher searches one conversation's archive. It is safe for concurrent use.
type Searcher struct {
	archive Archive
	ranker  Ranker
}

// New returns a Searcher, and does no I/O. The ranker may be nil.
func New(a Archive, r Ranker) *Searcher { return &Searcher{archive: a, ranker: r} }

// Handle answers one call of the tool, over the whole archive. The version must change whenever
// something may have been archived.
func (s *Searcher) Handle(ctx context.Context, _ int, arguments string) (string, error) {
	return Handle(ctx, s.archive, arguments)
}
