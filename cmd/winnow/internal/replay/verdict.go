package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/winnow/winnow/internal/plaintext"
)

// verdict says whether compaction is needed, which strategies make the requests fit,
// and which of those cost least and forget least.
func verdict(r Report) []string {
	sentences := alwaysFits(r.Transcripts)
	if !slices.ContainsFunc(r.Totals, func(s Score) bool { return s.Over+s.Rewrites > 0 }) {
		return append(sentences, nothingToCompare(r.Transcripts))
	}
	best := least(r.Totals, func(s Score) int { return s.Over })
	if best[0].Over > 0 {
		sentences = append(sentences, cannotFit(r, best[len(best)-1])...)
	}
	switch {
	case best[0].Over == best[0].Calls:
		return sentences
	case len(r.Totals) == 1 && best[0].Over == 0:
		return append(sentences, fmt.Sprintf("%s makes every request fit, at a cost of %s, with %s gone.", names(best), plaintext.Grouped(best[0].Cost), losses(best[0])))
	case len(r.Totals) == 1:
		return sentences
	case best[0].Over > 0:
		return append(sentences, rank(best, "that come closest")...)
	}
	sentences = append(sentences, rank(best, "that fit")...)
	for _, s := range r.Totals {
		if s.Over > 0 {
			sentences = append(sentences, fmt.Sprintf("With %q, %s.", s.Strategy, overCount(s)))
		}
	}
	return sentences
}

// alwaysFits says which conversations need no compaction, if any.
func alwaysFits(all []*Comparison) []string {
	fitting := slices.DeleteFunc(slices.Clone(all), func(c *Comparison) bool { return !c.Fits })
	switch {
	case len(fitting) == 0:
		return nil
	case len(fitting) < len(all):
		return []string{fmt.Sprintf("Of the %s, %s would always fit with no compaction.", plaintext.Counted(len(all), "conversation"), plaintext.Grouped(len(fitting)))}
	}
	subject, c := "This conversation always fits", largest(all)
	if len(all) > 1 {
		subject = "These conversations always fit"
	}
	return []string{fmt.Sprintf("%s: with no compaction, the largest request is %s, %s of the room.",
		subject, plaintext.Counted(c.Tokens, "token"), plaintext.Percent(c.Tokens, c.Window))}
}

func largest(all []*Comparison) *Comparison {
	return slices.MaxFunc(all, func(a, b *Comparison) int { return cmp.Compare(a.Tokens, b.Tokens) })
}

// nothingToCompare suggests a window that holds the opening and half of the rest,
// if there is enough of the rest to compact.
func nothingToCompare(all []*Comparison) string {
	const sentence, worthCompacting = "Nothing was compacted.", 2000 // tokens
	c := largest(all)
	opening := c.Runs[0].Requests[0].Before
	window := c.Reserve + (opening+c.Tokens)/2
	if c.Tokens-opening < worthCompacting || window >= c.Reserve+c.Window {
		return sentence
	}
	return fmt.Sprintf("%s To see the strategies at work, try --window %dk.", sentence, (window+999)/1000)
}

// cannotFit explains the first request that even the best strategy left too large.
func cannotFit(r Report, best Score) []string {
	index := slices.IndexFunc(r.Totals, func(s Score) bool { return s.Strategy == best.Strategy })
	c := r.Transcripts[slices.IndexFunc(r.Transcripts, func(c *Comparison) bool { return c.Runs[index].Overflow != nil })]
	o := c.Runs[index].Overflow

	headline := fmt.Sprintf("With %q, %s.", best.Strategy, overCount(best))
	if best.Over == best.Calls {
		headline = "The window is too small for any request."
	} else if len(r.Totals) > 1 {
		headline = "No strategy makes every request fit. " + headline
	}
	where := "Call " + plaintext.Grouped(o.Call)
	if len(r.Transcripts) > 1 {
		where += " of " + c.Name
	}
	reason := fmt.Sprintf("%s has %s %s, over the limit of %s, because of %s.", where, plaintext.Grouped(o.Size), o.Unit, plaintext.Grouped(o.Limit), o.What)
	if o.Unit == "tokens" {
		needed := 0
		for _, c := range r.Transcripts {
			if c.Runs[index].Overflow != nil {
				needed = max(needed, c.Runs[index].Peak+c.Reserve)
			}
		}
		reason += fmt.Sprintf(" Try a --window above %d.", needed)
	}
	return []string{headline, reason}
}

func overCount(s Score) string {
	verb := "do"
	if s.Over == 1 {
		verb = "does"
	}
	return fmt.Sprintf("%s of %s %s not fit", plaintext.Grouped(s.Over), plaintext.Counted(s.Calls, "request"), verb)
}

// rank names the cheapest of the scores and the one that forgets least. Names and
// lines have no common measure, so if they disagree, each gets a sentence.
func rank(scores []Score, among string) []string {
	cheapest := least(scores, func(s Score) int { return s.Cost })
	first := fmt.Sprintf("Cheapest of those %s: %s, at a cost of %s.", among, names(cheapest), plaintext.Grouped(cheapest[0].Cost))

	lines := func(s Score) int { return s.Lines.Gone }
	byNames, byLines := least(scores, func(s Score) int { return s.Names.Gone }), least(scores, lines)
	forgets := func(what string, winners []Score) string {
		return fmt.Sprintf("Forgets %s: %s, with %s gone.", what, names(winners), losses(winners[0]))
	}
	if byNames = least(byNames, lines); byNames[0].Lines == byLines[0].Lines {
		return []string{first, forgets("least", byNames)}
	}
	return []string{first, forgets("fewest names", byNames), forgets("fewest lines", least(byLines, func(s Score) int { return s.Names.Gone }))}
}

// least returns the scores that share the lowest value of a measure.
func least(scores []Score, measure func(Score) int) []Score {
	lowest := measure(slices.MinFunc(scores, func(a, b Score) int { return cmp.Compare(measure(a), measure(b)) }))
	return slices.DeleteFunc(slices.Clone(scores), func(s Score) bool { return measure(s) > lowest })
}

// names quotes the strategies' names, since one of them is the word "none".
func names(scores []Score) string {
	var quoted []string
	for _, s := range scores {
		quoted = append(quoted, strconv.Quote(s.Strategy))
	}
	return plaintext.List(quoted, "and")
}

func losses(s Score) string {
	return fmt.Sprintf("%s (%s) and %s (%s)", plaintext.Counted(s.Names.Gone, "name"), share(s.Names), plaintext.Counted(s.Lines.Gone, "line"), share(s.Lines))
}
