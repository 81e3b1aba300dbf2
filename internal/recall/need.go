package recall

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

// Most messages are about what has just been said, and nearly all share some words with a long history.
// So the size of an attachment follows the evidence that it is needed. It is measured in turns of the
// conversation, since what is a trifle beside a turn of forty tool calls would swamp a chat.
const (
	// mostLead bounds how far a removed passage counts as beating those that the request still has.
	mostLead = 3
	// The evidence counts questionFactor times for a message that is all question. For one that asks
	// nothing it counts statementFactor times the lead, so that only a clear lead is enough.
	questionFactor, statementFactor = 2, 0.2
	// filledFactor applies once the request has a whole budget of attachments.
	filledFactor = 0.6
	// oneTurn is the evidence that earns as many tokens as a turn has, or as the budget if that is less. The
	// tokens go with its cube.
	oneTurn = 0.33
	// In a history that is all the work of tools, an attachment gets this much less of its budget. An agent can
	// fetch such text again, while what people said can be found nowhere else.
	fetchableCut = 0.35
	// Less than leastBudget of the budget is not worth a frame. A message that points at what is gone as plainly as
	// plainPointing gets that much, however weak the other evidence.
	leastBudget, plainPointing = 0.15, 0.75
)

// need returns the part of a budget, in tokens, that a message deserves, given the best passages.
func (r *ranking) need(c *corpus, q query, best []int, s *shown, budget, spent int) int {
	var kept, gone, cover float32
	for _, n := range best {
		switch t := &c.texts[c.owner[n]]; {
		case !s.whole[t.sum] && t.Source == archive.User && s.has(c, c.passage(n)):
			// The digest quotes these words, or the message itself repeats them.
		case !s.whole[t.sum]:
			gone, cover = max(gone, r.scores[n]), max(cover, r.cover[n])
		case kept == 0 && r.held[n] > 0 && (t.Source != archive.User || !question.MatchString(c.readable(c.passage(n)))):
			kept = r.scores[n] // An earlier question in the same words is no answer.
		}
	}
	if cover == 0 {
		return 0
	}
	// The evidence is how far the best removed passage leads, how much of the message it covers, and whether
	// that comes to as much as one rare word.
	pointing := r.pointing(c, q, s)
	lead, asking := min(float64(gone/kept), mostLead), max(q.asking, pointing)
	asking *= math.Sqrt(asking)
	stating := 1 - asking
	if lead < mostLead {
		stating *= min(float64(q.words)/shortWords, 1) // "Yes, go on" is about the exchange before it, unless its words point plainly elsewhere.
	}
	evidence := lead * float64(cover/r.weight*min(cover, 1)) * (asking*questionFactor + stating*statementFactor*lead)
	if spent > budget {
		evidence *= filledFactor
	}
	const bytesPerToken = 4
	size, fetchable, turns := 0, 0, 1
	for i := range c.texts {
		t := &c.texts[i]
		if size += t.size(); t.Source == archive.User {
			turns++
		} else if !t.spoken() {
			fetchable += t.size()
		}
	}
	most := float64(budget) * (1 - fetchableCut*float64(fetchable)/float64(size))
	turn, earned := float64(min(max(size/turns, len(q.text))/bytesPerToken, budget)), evidence/oneTurn
	tokens, least := turn*earned*earned*earned, leastBudget*float64(budget)
	if tokens < least && pointing < plainPointing {
		return 0
	}
	if tokens = max(tokens, least); c.texts[c.owner[best[0]]].spoken() {
		tokens += sequels * openingTokens
	}
	return int(min(tokens, most))
}

// pointing returns how plainly a message points at something that was said and is gone, from 0 to 1. Many
// requests have no question mark, such as "add up my bike expenses". What marks them in any language is that
// they are short, and that much of their weight is in words which only removed speech holds.
func (r *ranking) pointing(c *corpus, q query, s *shown) float64 {
	const shortest, longest, enough, mostPassages = 12, 24, 0.25, 16 // words, words, of the weight
	shortness := min(float64(longest-q.words)/(longest-shortest), 1)
	if shortness <= 0 {
		return 0
	}
	spoken := func(p posting) bool { return c.texts[c.owner[p.passage]].spoken() }
	shown := func(p posting) bool { return s.has(c, c.passage(int(p.passage))) }
	var gone float32
	for _, term := range r.own {
		if len(term.list) <= mostPassages && slices.ContainsFunc(term.list, spoken) && !slices.ContainsFunc(term.list, shown) {
			gone += term.weight
		}
	}
	return shortness * min(float64(gone/r.weight)/enough, 1)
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
	// The best statements are the first so many passages of speech that have strongShare of the best score among those that are gone.
	statements, strongShare = 3, 0.6
	// A mention needs this part of the weight of the terms that the best match holds.
	mentionShare = 0.4
	// The user's next sequels messages are offered. Those of the best statement come with it, before any other
	// match. A correction tends to lead its message, so at first only the sentences up to openingBytes are
	// offered, which take about openingTokens with their label, at openingWorth of the statement's. The rest has restWorth.
	sequels, openingBytes, openingTokens = 8, 30, 30
	openingWorth, restWorth              = 0.5, 0.35
)

// offers returns the best passages and those that may correct them, from the most worth.
func (r *ranking) offers(c *corpus, best []int, s *shown) (all []offer) {
	const first = math.MaxFloat32
	followed, top := 0, float32(0)
	for _, n := range best {
		if all = append(all, offer{r.scores[n], c.withLead(n)}); s.whole[c.texts[c.owner[n]].sum] {
			continue // The request has this, and all that came after it.
		}
		if top == 0 {
			top = r.scores[n]
			for _, later := range r.lastMentions(c, n) {
				all = append(all, offer{r.scores[n], c.withLead(later)})
			}
		}
		if followed == statements || !c.texts[c.owner[n]].spoken() || r.held[n] == 0 || r.scores[n] < strongShare*top {
			continue
		}
		if followed == 0 {
			all = append(all, offer{first, c.withLead(n)})
		}
		for _, t := range c.nextFromUser(int(c.owner[n])) {
			opening, worth := c.passage(t.first), openingWorth*r.scores[n]
			if raw := c.whole(t).Raw; opening.to <= len(raw) {
				opening.to = plaintext.Opening(raw[:opening.to], openingBytes)
			}
			if followed == 0 {
				worth = first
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
