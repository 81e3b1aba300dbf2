package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// run returns a run of ten calls that needed 200 names and 50 lines.
func run(strategy string, over, cost, names, lines int) Run {
	r := Run{Requests: []Call{{Before: 1000}}, Score: Score{
		Strategy: strategy, Calls: 10, Peak: 7500, PeakRatio: 0.94, Over: over, Rewrites: min(names+lines, 1), Cost: cost,
		Names: Loss{Needed: 200, Gone: names}, Lines: Loss{Needed: 50, Gone: lines}, Recall: Recall{Searched: names + lines, Found: lines},
	}}
	if over > 0 {
		r.Peak = 9500
		r.Overflow = &Overflow{Call: 11 - over, What: "the opening", Size: 9000, Limit: 8000, Unit: "tokens"}
	}
	return r
}

func transcriptOf(tokens int, runs ...Run) *Comparison {
	return &Comparison{Name: "a.json", Format: "gemini", Window: 8000, Reserve: 500, Tokens: tokens, Fits: tokens <= 8000, Runs: runs}
}

func report(transcripts ...*Comparison) Report {
	r := Report{ReadPrice: 0.1, WritePrice: 1.25}
	for _, c := range transcripts {
		r.Add(c)
	}
	return r
}

func TestVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		report Report
		want   []string
	}{
		"a strategy that does not fit cannot win": {
			report(transcriptOf(20_000, run("none", 4, 100, 0, 0), run("sliding", 0, 2000, 30, 9), run("staged", 0, 3000, 1, 2))),
			[]string{
				`Cheapest of those that fit: "sliding", at a cost of 2,000.`,
				`Forgets least: "staged", with 1 name (0.5%) and 2 lines (4.0%) gone.`,
				`With "none", 4 of 10 requests do not fit.`,
			},
		},
		"names and lines disagree, and costs tie": {
			report(transcriptOf(20_000, run("tiered", 0, 3000, 8, 1), run("staged", 0, 3000, 1, 2))),
			[]string{
				`Cheapest of those that fit: "tiered" and "staged", at a cost of 3,000.`,
				`Forgets fewest names: "staged", with 1 name (0.5%) and 2 lines (4.0%) gone.`,
				`Forgets fewest lines: "tiered", with 8 names (4.0%) and 1 line (2.0%) gone.`,
			},
		},
		"one strategy": {
			report(transcriptOf(20_000, run("staged", 0, 3000, 1, 2))),
			[]string{`"staged" makes every request fit, at a cost of 3,000, with 1 name (0.5%) and 2 lines (4.0%) gone.`},
		},
		"it fits, and nothing acts": {
			report(transcriptOf(4000, run("none", 0, 100, 0, 0), run("staged", 0, 100, 0, 0))),
			[]string{
				"This conversation always fits: with no compaction, the largest request is 4,000 tokens, 50% of the room.",
				"Nothing was compacted. To see the strategies at work, try --window 3k.",
			},
		},
		"it fits, and is too short for any advice": {
			report(transcriptOf(1200, run("none", 0, 100, 0, 0))),
			[]string{"This conversation always fits: with no compaction, the largest request is 1,200 tokens, 15% of the room.", "Nothing was compacted."},
		},
		"it fits, and a strategy acts all the same": {
			report(transcriptOf(7200, run("none", 0, 900, 0, 0), run("staged", 0, 800, 1, 0))),
			[]string{
				"This conversation always fits: with no compaction, the largest request is 7,200 tokens, 90% of the room.",
				`Cheapest of those that fit: "staged", at a cost of 800.`,
				`Forgets least: "none", with 0 names (0.0%) and 0 lines (0.0%) gone.`,
			},
		},
		"the window is too small": {
			report(transcriptOf(20_000, run("none", 10, 100, 0, 0), run("staged", 10, 50, 9, 9))),
			[]string{
				"The window is too small for any request.",
				"Call 1 has 9,000 tokens, over the limit of 8,000, because of the opening. Try a --window above 10000.",
			},
		},
		"a folder with one request that nothing can fit": {
			report(
				transcriptOf(4000, run("none", 0, 100, 0, 0), run("sliding", 0, 100, 0, 0), run("staged", 0, 100, 0, 0)),
				transcriptOf(20_000, run("none", 5, 100, 0, 0), run("sliding", 1, 200, 8, 4), run("staged", 1, 300, 4, 1))),
			[]string{
				"Of the 2 conversations, 1 would always fit with no compaction.",
				`No strategy makes every request fit. With "staged", 1 of 20 requests does not fit.`,
				"Call 10 of a.json has 9,000 tokens, over the limit of 8,000, because of the opening. Try a --window above 10000.",
				`Cheapest of those that come closest: "sliding", at a cost of 300.`,
				`Forgets least: "staged", with 4 names (1.0%) and 1 line (1.0%) gone.`,
			},
		},
	} {
		assert.Equal(t, c.want, c.report.Summary().Verdict, name)
	}
}

func TestTableAndHeading(t *testing.T) {
	one := transcriptOf(20_000, run("staged", 0, 3000, 1, 2))
	s := report(one).Summary()
	assert.Equal(t, "gemini, 10 calls, room for 8,000 tokens", s.About)
	assert.Equal(t, []string{"staged", "7,500", "94%", "0", "1", "3,000", "1   0.5%", "2   4.0%", "67%"}, s.Table[1])
	assert.Equal(t, "2 transcripts, 20 calls", report(one, one).Summary().About)
}

func TestTheSuggestedWindowHoldsEveryTranscript(t *testing.T) {
	larger := run("staged", 10, 50, 9, 9)
	larger.Peak = 12_000
	verdict := report(transcriptOf(20_000, run("staged", 10, 50, 9, 9)), transcriptOf(20_000, larger)).Summary().Verdict
	assert.Contains(t, verdict[1], "Try a --window above 12500.")
}
