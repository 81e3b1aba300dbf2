package recall

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/plaintext"
)

const (
	// hitsPerText is how many hits one text gets in a search of all, so that a log full of the word does
	// not bury the other texts.
	hitsPerText = 4
	// Hits that have only some words of the query are added until there are this many in all.
	similarHits = 12
	// cutTerms is how many of its terms a match may lack: a query can start and end inside a word.
	cutTerms = 4
)

// search adds the passages that hold the query itself, and then those that match it best by their words.
func (c *corpus) search(ctx context.Context, page *hitPage, ranker *rankGuard) {
	q := queryFor(page.req.Search)
	r := c.rank(q)
	holds, perText, rows := finderOf(page.req.Search), map[int32]int{}, 0
	add := func(n int, note string) {
		switch perText[c.owner[n]]++; {
		case perText[c.owner[n]] <= hitsPerText || len(c.texts) == 1:
			rows++
			page.add(func() string { return c.row(n, note) })
		case perText[c.owner[n]] == hitsPerText+1 && note == "":
			page.add(func() string {
				return "ref " + c.texts[c.owner[n]].ref + ` has more: repeat the search with this "ref"` + "\n"
			})
		}
	}
	// Reading texts is slow, so at first only passages with all the terms are read.
	for _, all := range []bool{len(c.texts) == 1, true} {
		var suspects []int
		for n := range c.owner {
			if lacks := len(q.terms) - int(r.held[n]); lacks == 0 || all && (lacks <= cutTerms || len(c.texts) == 1) {
				suspects = append(suspects, n)
			}
		}
		if len(c.texts) > 1 {
			slices.SortFunc(suspects, r.better)
		}
		for _, n := range suspects {
			if page.full || ctx.Err() != nil {
				return
			}
			if holds(c, n) {
				add(n, "")
			}
		}
		if rows > 0 || all {
			break
		}
	}
	// The neighbours of a match are left out, since the model can read them for itself.
	best := slices.DeleteFunc(r.best(), func(n int) bool { return r.held[n] == 0 })
	if ranker != nil {
		// A reply has no place for a warning, and a model could do nothing about one.
		if order, err := ranker.rerank(ctx, c, q, best); err == nil {
			best = order
		}
	}
	for _, n := range best {
		if rows < similarHits && !holds(c, n) {
			add(n, " (similar)")
		}
	}
}

// finderOf returns a function that reports whether the query starts in a passage, in any letter case.
func finderOf(query string) func(c *corpus, n int) bool {
	wanted := plaintext.FoldInto(nil, query)
	var folded []byte
	return func(c *corpus, n int) bool {
		p, t := c.passage(n), &c.texts[c.owner[n]]
		text := c.readable(p)
		size := len(text)
		if p.to < t.size() {
			text += plaintext.Head(c.readable(c.passage(n+1)), len(wanted))
		}
		folded = plaintext.FoldInto(folded, text)
		at := bytes.Index(folded, wanted)
		return at >= 0 && at < size
	}
}

// searchOne searches the lines of one text that req asks for. The hits that hold the query come in order.
func searchOne(t text, req request) (string, error) {
	lines, first, err := lineRange(t.raw, req)
	if err != nil {
		return "", err
	}
	t.raw, t.index, t.linesBefore = lines, indexOf(plaintext.Passages{Raw: lines}, 0), first-1
	t.ref = req.Ref
	c, page := corpus{texts: []text{t}, owner: make([]int32, len(t.passages))}, hitPage{req: req}
	c.search(context.Background(), &page, nil)
	return page.reply(), nil
}

// listSteps adds the start of each text, from the step that is asked for.
func (c *corpus) listSteps(page *hitPage) {
	for i := range c.texts {
		if t := &c.texts[i]; t.Step >= int(page.req.Step) && len(t.passages) > 0 && t.Source != archive.Reasoning {
			page.add(func() string { return c.row(t.first, "") })
		}
	}
}

// row writes a hit: where it came from, the arguments that read it, and its text.
func (c *corpus) row(n int, note string) string {
	p, t := c.passage(n), &c.texts[c.owner[n]]
	place := label(t)
	if t.Date != "" {
		place += " [" + tame(t.Date) + "]"
	}
	if len(t.passages) > 1 || t.linesBefore > 0 {
		before := c.readable(piece{p.text, 0, p.from})
		place += fmt.Sprintf(" ref %s line %d", t.ref, t.linesBefore+1+strings.Count(before, "\n"))
		// Reading from the start of a long line would not reach the hit.
		if column := len(before) - strings.LastIndexByte(before, '\n') - 1; column > pageBytes/2 {
			place += fmt.Sprintf(" skip %d", column)
		}
	}
	return place + note + ": " + indent(c.join(c.withLead(n), c.readable)) + "\n"
}

// hitPage collects the rows that follow req.Skip, until one does not fit.
type hitPage struct {
	req  request
	rows strings.Builder
	seen number // rows skipped or kept
	full bool
}

// add takes a function because a skipped row need not be made.
func (p *hitPage) add(row func() string) {
	if p.full {
		return
	}
	if p.seen >= p.req.Skip {
		text := row()
		if p.full = p.rows.Len()+len(text) > pageBytes; p.full {
			return
		}
		p.rows.WriteString(text)
	}
	p.seen++
}

func (p *hitPage) reply() string {
	switch {
	case p.seen == 0 && p.req.Search == "":
		return fmt.Sprintf("There is no step %d before this call.", p.req.Step)
	case p.seen == 0:
		return "No hits. The search is for plain text, not a pattern; try other words, or a shorter piece."
	case p.rows.Len() == 0:
		return fmt.Sprintf(`The hits end at %d, so "skip" %d is past them.`, p.seen, p.req.Skip)
	}
	header := fmt.Sprintf("hits %d-%d", p.req.Skip+1, p.seen)
	if p.full {
		next := p.req
		next.Skip = p.seen
		header += next.next()
	}
	return header + "\n" + p.rows.String()
}
