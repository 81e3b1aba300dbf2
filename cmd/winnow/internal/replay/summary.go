package replay

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow/internal/plaintext"
)

// Summary is a report as a person reads it. The terminal and the page both show its
// strings as they are, so the two cannot disagree.
type Summary struct {
	// About says what was replayed, without naming any file.
	About string `json:"about"`
	// Verdict answers, a sentence at a time, which strategy to choose.
	Verdict []string `json:"verdict"`
	// Table has a row of headings, and then a row for each strategy.
	Table [][]string `json:"table"`
	// Method explains the table's columns.
	Method []string `json:"method"`
}

// Summary sums up the report, which must have at least one transcript and one strategy.
func (r Report) Summary() Summary {
	s := Summary{
		About: about(r), Verdict: verdict(r),
		Table: [][]string{{"strategy", "peak", "usage", "over", "rewrites", "cost", "names gone", "lines gone", "found"}},
		Method: []string{
			fmt.Sprintf("cost: input tokens, those cached at %v and the rest at %v", r.ReadPrice, r.WritePrice),
			fmt.Sprintf("gone: out of %s and %s that the agent's actions took from the history",
				plaintext.Counted(r.Totals[0].Names.Needed, "name"), plaintext.Counted(r.Totals[0].Lines.Needed, "line")),
			"found: of what was gone, what the recall tool brings back if the agent knows to search for it",
		},
	}
	if slices.ContainsFunc(r.Totals, func(t Score) bool { return t.Recall.Searched < t.Names.Gone+t.Lines.Gone }) {
		s.Method[2] += ", in a sample"
	}
	for _, t := range r.Totals {
		found := "-"
		if t.Recall.Searched > 0 {
			found = plaintext.Percent(t.Recall.Found, t.Recall.Searched)
		}
		s.Table = append(s.Table, []string{
			t.Strategy, plaintext.Grouped(t.Peak), fmt.Sprintf("%.0f%%", 100*t.PeakRatio), plaintext.Grouped(t.Over),
			plaintext.Grouped(t.Rewrites), plaintext.Grouped(t.Cost), lossCell(t.Names), lossCell(t.Lines), found,
		})
	}
	return s
}

func about(r Report) string {
	calls := plaintext.Counted(r.Totals[0].Calls, "call")
	if len(r.Transcripts) > 1 {
		return plaintext.Counted(len(r.Transcripts), "transcript") + ", " + calls
	}
	c := r.Transcripts[0]
	body := string(c.Format)
	if c.Model != "" {
		body += ", " + c.Model
	}
	return fmt.Sprintf("%s, %s, room for %s tokens", body, calls, plaintext.Grouped(c.Window))
}

// lossCell pads the share, so that the counts line up in a column.
func lossCell(l Loss) string { return fmt.Sprintf("%s %6s", plaintext.Grouped(l.Gone), share(l)) }

func share(l Loss) string {
	return fmt.Sprintf("%.1f%%", 100*float64(l.Gone)/float64(max(l.Needed, 1)))
}
