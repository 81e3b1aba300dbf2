package recall

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// bar is what the best removed passage must reach for anything to be attached.
type bar struct {
	// lead is its score as a multiple of the best among the steps that the request still has.
	lead float32
	// cover is the weight of the message's terms in it, and share is that as a part of them all.
	cover, share float32
}

// Most messages are about what has just been said, and nearly all share some words with a long history.
// So a question gets the benefit of the doubt, until the request has had its fill of attachments. Any
// other message must point clearly at something that is gone.
var questionBar, otherBar = bar{0.8, 0.5, 0.12}, bar{1.6, 0.75, 0.25}

// needed reports whether a message needs something that its request lacks, given the best passages.
func (r *ranking) needed(c *corpus, q query, best []int, s *shown, filled bool) bool {
	var kept, gone, cover float32
	for _, n := range best {
		switch t := &c.texts[c.owner[n]]; {
		case !s.whole[t.sum]:
			gone, cover = max(gone, r.scores[n]), max(cover, r.cover[n])
		case kept == 0 && r.held[n] > 0 && (t.Source != archive.User || !question.MatchString(c.readable(c.passage(n)))):
			kept = r.scores[n] // An earlier question in the same words is no answer.
		}
	}
	least := otherBar
	if q.asks && !filled {
		least = questionBar
	}
	return gone > least.lead*kept && cover >= min(least.cover, 0.7*r.weight) && cover >= least.share*r.weight
}

// adopt makes the scores follow an order of passages, and reports whether that has any.
func (r *ranking) adopt(order []int) bool {
	r.top = 1
	for place, n := range order {
		r.scores[n] = 1 / (1 + float32(place)/10)
	}
	return len(order) > 0
}

// offer is some pieces that are attached together, if there is room when those of more worth are in.
type offer struct {
	worth  float32
	pieces []piece
}

// What someone said may have been corrected since. No list of phrases could tell in every language, but a
// correction has to be understood: it either names its subject, or comes soon after the statement, as
// "scratch that" does. So the best statements bring the last mention of their subject, and what the user
// said next.
const (
	// The best statements are the first so many passages of speech that have strongShare of the best score.
	statements, strongShare = 3, 0.6
	// A mention needs this part of the weight of the terms that the best match holds.
	mentionShare = 0.4
	// The user's next sequels messages are offered. The first sureSequels of the best statement come before
	// any other match. A correction tends to lead its message, so at first only the sentences up to
	// openingBytes are offered, at openingWorth of the statement's. The rest has restWorth.
	sequels, sureSequels, openingBytes = 8, 4, 30
	openingWorth, restWorth            = 0.5, 0.35
)

// offers returns the best passages and those that may correct them, from the most worth.
func (r *ranking) offers(c *corpus, best []int) (all []offer) {
	followed := 0
	for place, n := range best {
		all = append(all, offer{r.scores[n], c.withLead(n)})
		if place == 0 {
			for _, later := range r.lastMentions(c, n) {
				all = append(all, offer{r.scores[n], c.withLead(later)})
			}
		}
		if followed == statements || !c.texts[c.owner[n]].spoken() || r.held[n] == 0 || r.scores[n] < strongShare*r.top {
			continue
		}
		for i, t := range c.nextFromUser(int(c.owner[n])) {
			opening, worth := c.passage(t.first), openingWorth*r.scores[n]
			if raw := c.whole(t).Raw; opening.to <= len(raw) {
				opening.to = plaintext.Opening(raw[:opening.to], openingBytes)
			}
			if followed == 0 && i < sureSequels {
				worth = r.scores[n]
			}
			all = append(all, offer{worth, []piece{opening}}, offer{restWorth * r.scores[n], []piece{c.passage(t.first)}})
			if len(t.passages) > 1 {
				all = append(all, offer{restWorth * r.scores[n], []piece{c.passage(t.first + len(t.passages) - 1)}})
			}
		}
		followed++
	}
	slices.SortStableFunc(all, func(a, b offer) int { return cmp.Compare(b.worth, a.worth) })
	return all
}

// lastMentions returns the user's last passage on the subject of passage n, and the last from its own source.
func (r *ranking) lastMentions(c *corpus, n int) (found []int) {
	for _, source := range slices.Compact([]archive.Source{archive.User, c.texts[c.owner[n]].Source}) {
		for later := len(c.owner) - 1; later > n; later-- {
			if c.texts[c.owner[later]].Source == source && r.cover[later] > mentionShare*r.cover[n] && !question.MatchString(c.readable(c.passage(later))) {
				found = append(found, later)
				break
			}
		}
	}
	return found
}

// nextFromUser returns the user's texts that come next after the text with that index.
func (c *corpus) nextFromUser(after int) (next []*text) {
	for i := after + 1; i < len(c.texts) && len(next) < sequels; i++ {
		if t := &c.texts[i]; t.Source == archive.User && len(t.passages) > 0 {
			next = append(next, t)
		}
	}
	return next
}
