package story

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history/digest"
)

var (
	// labelledID matches an id behind a word that says it is one, as in "job_id": 17 or Task #3.
	labelledID = regexp.MustCompile(`(?i)(?:(?:\b|_)(?:p?id|handle|job|task|session|ticket|token|cursor)|(?-i:[a-z]I[dD])|\w #)["':=\s]{0,4}([\w-]*\d[\w-]*)`)
	// settled matches the words in which tools say that a piece of work is over.
	settled = regexp.MustCompile(`(?i)(?:status|state)\W{1,4}(?:completed?|done|finished|succeeded|cancell?ed|closed|deleted)\b`)
	// codeID matches a word of letters and then digits, which needs no label to be an id.
	codeID = regexp.MustCompile(`\b([A-Za-z]+[_-]?[A-Za-z]*\d[\w-]{3,})`)
)

// handlesIn returns the ids that a call was given, such as that of a job, a task or a ticket. An output with
// more than a few is a listing, and gives none.
func handlesIn(e *digest.Entry) (ids []string) {
	const most = 3
	if e.Kind != digest.Call || e.Failed {
		return nil
	}
	matches := labelledID.FindAllStringSubmatch(e.Output, 2*most)
	if matches == nil && len(e.Output) <= shortOutput && !strings.Contains(e.Output, "\n") {
		matches = codeID.FindAllStringSubmatch(e.Output, 2*most)
	}
	for _, m := range matches {
		if !slices.Contains(ids, m[1]) {
			ids = append(ids, m[1])
		}
	}
	if len(ids) > most {
		return nil
	}
	return ids
}

// openHandles finds the calls that were given a handle which has not been redeemed, and for each the last
// call that asked after it. A handle is redeemed by a call that names it and gets a long answer or settles
// it, and by a notice from the harness that names it.
func openHandles(story []digest.Entry) []bool {
	// A shorter id is too common a word to be taken for the handle, unless it is a whole argument.
	const distinct = 4
	type handle struct{ given, asked int }
	open, known := map[string]handle{}, map[string]bool{}
	for i := range story {
		e := &story[i]
		if !e.IsCall() && e.Kind != digest.Harness {
			continue
		}
		for word := range wordsOf(e.Text) {
			known[word] = true
			switch h, ok := open[word]; {
			case !ok || len(word) < distinct && !strings.Contains(strings.ToLower(e.Text)+" ", "id="+word+" "):
			case !e.IsCall() || len(e.Output) > shortOutput || strings.Contains(e.Output, "…") || settled.MatchString(e.Text+" "+e.Output):
				delete(open, word)
			default:
				open[word] = handle{h.given, i}
			}
		}
		for _, id := range handlesIn(e) {
			if _, again := open[id]; !again && (!known[id] || len(id) < distinct && !strings.Contains(e.Text, "="+id)) {
				open[id] = handle{i, i}
			}
		}
	}
	found := make([]bool, len(story))
	for _, h := range open {
		found[h.given], found[h.asked] = true, true
	}
	return found
}
