package main

import (
	"fmt"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/replay"
)

// describeReport sets the strategies side by side. One strategy on one transcript
// is shown call by call as well.
func describeReport(r replay.Report) string {
	var b strings.Builder
	first, calls := r.Transcripts[0], counted(r.Totals[0].Calls, "call")
	if len(r.Transcripts) > 1 {
		fmt.Fprintf(&b, "%s, %s\n\n", counted(len(r.Transcripts), "transcript"), calls)
	} else {
		fmt.Fprintf(&b, "%s: %s, %s, room for %s tokens\n\n",
			plain(first.Name), describeBody(first.Format, first.Model), calls, grouped(first.Window))
		if len(first.Runs) == 1 {
			fmt.Fprintln(&b, describeCalls(first.Runs[0].Requests, first.Window))
		}
	}
	t := table{align: "lrrrrrrr"}
	t.add("strategy", "peak", "usage", "over", "rewrites", "cost", "names gone", "lines gone")
	for _, s := range r.Totals {
		t.add(s.Strategy, s.Peak, fmt.Sprintf("%.0f%%", 100*s.PeakRatio), s.Over, s.Rewrites, s.Cost, describeLoss(s.Names), describeLoss(s.Lines))
	}
	fmt.Fprintln(&b, &t)
	fmt.Fprintf(&b, "cost: input tokens, those cached at %v and the rest at %v\n", r.ReadPrice, r.WritePrice)
	fmt.Fprintf(&b, "gone: out of %s and %s that the agent's actions took from the history\n",
		counted(r.Totals[0].Names.Needed, "name"), counted(r.Totals[0].Lines.Needed, "line"))
	return b.String()
}

func describeLoss(l replay.Loss) string {
	return fmt.Sprintf("%s %6s", grouped(l.Gone), fmt.Sprintf("%.1f%%", 100*float64(l.Gone)/float64(max(l.Needed, 1))))
}

func describeCalls(calls []replay.Call, window int) string {
	t := table{align: "rrlrrl"}
	t.add("call", "tokens", "usage", "", "cost")
	for _, c := range calls {
		t.add(c.Call, c.Tokens, bar(c.Tokens, window), percent(c.Tokens, window), c.Cost, describeEvents(c, window))
	}
	return t.String()
}

func describeEvents(c replay.Call, window int) string {
	var events []string
	if c.Decision == winnow.Compacted {
		how := stageNames(c.Stages)
		if len(how) == 0 && c.Phase > 0 {
			how = append(how, fmt.Sprint("phase ", c.Phase))
		}
		if c.Summarized {
			how = append(how, "summarised")
		}
		if c.LastResort {
			how = append(how, "last resort")
		}
		events = append(events, fmt.Sprintf("from %s: %s", percent(c.Before, window), strings.Join(how, ", ")))
	}
	if c.Over {
		events = append(events, "does not fit")
	}
	if len(c.Gone) > 0 {
		gone := fmt.Sprintf("gone: %.32s", c.Gone[0])
		if len(c.Gone) > 1 {
			gone += fmt.Sprintf(" and %d more", len(c.Gone)-1)
		}
		events = append(events, gone)
	}
	return strings.Join(events, "; ")
}
