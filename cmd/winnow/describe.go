package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/internal/plaintext"
)

// describeReport sets the strategies side by side. One strategy on one transcript is
// also shown call by call. The verdict comes last, where a terminal leaves it in view.
func describeReport(r replay.Report, s replay.Summary) string {
	var b strings.Builder
	first, alone := r.Transcripts[0], len(r.Transcripts) == 1
	if alone {
		fmt.Fprintf(&b, "%s: ", plain(first.Name))
	}
	fmt.Fprintf(&b, "%s\n\n", plain(s.About))
	if alone && len(first.Runs) == 1 {
		fmt.Fprintln(&b, describeCalls(first.Runs[0].Requests, first.Window))
	}
	t := table{align: "lrrrrrrrr"}
	for _, row := range s.Table {
		t.add(row...)
	}
	fmt.Fprintf(&b, "%s\n%s\n", &t, strings.Join(s.Method, "\n"))
	fmt.Fprintf(&b, "settings: %s\n\n", plain(strings.Join(r.Settings, "; ")))
	for _, sentence := range s.Verdict {
		fmt.Fprintln(&b, plain(sentence))
	}
	return b.String()
}

// describeSettings returns a phrase for each setting that a replay's figures depend
// on, but for the prices, which come with the table.
func (c *config) describeSettings(window string) []string {
	s, policy := c.settings, c.settings.Options.Policy
	reserve, target, summaries := "as the request says", "by default", "no summaries by a model"
	if s.Reserve != nil {
		reserve = plaintext.Grouped(*s.Reserve)
	}
	if policy.Target > 0 {
		target = strconv.Itoa(policy.Target) + "%"
	}
	if c.summaries.model != "" {
		summaries = "summaries by " + c.summaries.model
	}
	if c.summaries.cheapModel != "" {
		summaries += " and " + c.summaries.cheapModel
	}
	return []string{
		"window " + window, "reserve " + reserve, "trigger " + cmp.Or(policy.Trigger.String(), "as the strategy says"),
		"target " + target, "tokenizer " + cmp.Or(c.tokenizer, "by the model's family"), summaries,
	}
}

func describeCalls(calls []replay.Call, window int) string {
	t := table{align: "rrlrrl"}
	t.add("call", "tokens", "usage", "", "cost")
	for _, c := range calls {
		t.add(plaintext.Grouped(c.Call), plaintext.Grouped(c.Tokens), bar(c.Tokens, window), plaintext.Percent(c.Tokens, window),
			plaintext.Grouped(c.Cost), describeEvents(c, window))
	}
	return t.String()
}

func describeEvents(c replay.Call, window int) string {
	var events []string
	if c.Decision == winnow.Compacted || c.Over && c.Tokens < c.Before {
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
		events = append(events, fmt.Sprintf("from %s: %s", plaintext.Percent(c.Before, window), strings.Join(how, ", ")))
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
