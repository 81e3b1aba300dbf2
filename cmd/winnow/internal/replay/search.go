package replay

import (
	"context"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/internal/recall"
)

// searches asks the recall tool for what was gone. That is the best case, since an agent must know what to ask for.
// All strategies share the answers, because the tool searches the caller's whole history whatever was removed.
type searches struct {
	searcher *recall.Searcher
	// stride is the number of needs to each one that is searched for. A search takes time in proportion to the
	// history, so a long recording gets only a sample.
	stride int
	// found holds each answer by the number of its need.
	found map[int]bool
}

func newSearches(needs, tokens int) *searches {
	// Searching mostTokens in all takes about a second.
	const mostTokens, leastSample = 1e8, 50
	stride := 1 + min(int(float64(needs)*float64(tokens)/mostTokens), needs/leastSample)
	return &searches{recall.New(nil, nil), stride, map[int]bool{}} // A whole history needs no archive.
}

// search reports whether the first page of a search at a call shows a need, if that is in the sample.
func (r *recording) search(ctx context.Context, call int, n need) (Recall, error) {
	s := r.searches
	if n.number%s.stride != 0 {
		return Recall{}, nil
	}
	if _, asked := s.found[n.number]; !asked {
		arguments := rawjson.New().SetText("search", plaintext.Head(n.text, 256)).String() // The tool takes no more.
		page, err := s.searcher.Handle(ctx, recall.History{Messages: r.prompt.Messages[:r.length(call)]}, arguments)
		if err != nil {
			return Recall{}, err
		}
		_, hits, _ := strings.Cut(page, "\n") // The header may repeat the query.
		lacking := slices.Clone(n.marks)
		for m := range marksOf(r.needs.seed, hits) {
			if id, wanted := r.needs.ids[m.hash]; wanted {
				lacking = slices.DeleteFunc(lacking, func(mark int) bool { return mark == id })
			}
		}
		s.found[n.number] = len(lacking) == 0
	}
	if s.found[n.number] {
		return Recall{Searched: 1, Found: 1}, nil
	}
	return Recall{Searched: 1}, nil
}
