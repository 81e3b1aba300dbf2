package replay

import (
	"github.com/winnow/winnow"
)

// Report holds the comparisons of one or more recordings under the same strategies.
type Report struct {
	// ReadPrice and WritePrice are the prices behind the costs, as multiples of the
	// plain input price.
	ReadPrice  float64 `json:"read_price"`
	WritePrice float64 `json:"write_price"`
	// Settings describes the other settings, a phrase for each.
	Settings []string `json:"settings"`
	// Totals has a score for each strategy, over all the transcripts.
	Totals      []Score       `json:"totals"`
	Transcripts []*Comparison `json:"transcripts"`
}

// Add adds a recording's comparison to the report.
func (r *Report) Add(c *Comparison) {
	r.Transcripts = append(r.Transcripts, c)
	for i, run := range c.Runs {
		if i == len(r.Totals) {
			r.Totals = append(r.Totals, Score{Strategy: run.Strategy})
		}
		r.Totals[i].add(run.Score)
	}
}

// Comparison is one recording under several strategies.
type Comparison struct {
	// Name and Notes describe where the recording came from. The caller of
	// [Compare] fills them in.
	Name   string          `json:"name"`
	Notes  []string        `json:"notes,omitempty"`
	Format winnow.Provider `json:"format"`
	Model  string          `json:"model,omitempty"`
	// Window is the room for the prompt, and Reserve is the reply's limit.
	Window  int `json:"window"`
	Reserve int `json:"reserve"`
	// Tokens is the size of the whole recording, which is the largest request if
	// nothing is compacted. Fits reports whether that request fits.
	Tokens int   `json:"tokens"`
	Fits   bool  `json:"fits"`
	Runs   []Run `json:"runs"`
	// Pieces and Cuts are the lists that a [Move] refers to.
	Pieces []Piece `json:"pieces,omitempty"`
	Cuts   []Cut   `json:"cuts,omitempty"`
}

// Run is one recording under one strategy.
type Run struct {
	Score
	// Thresholds are the sizes from which the strategy acts, lowest first.
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// Overflow describes the first request that does not fit, if there is one.
	Overflow *Overflow `json:"overflow,omitempty"`
	Requests []Call    `json:"requests"`
}

// Overflow says why the request at one call does not fit. Its other fields are
// those of [winnow.TooLargeError].
type Overflow struct {
	Call  int    `json:"call"`
	What  string `json:"what"`
	Size  int    `json:"size"`
	Limit int    `json:"limit"`
	Unit  string `json:"unit"`
}

func overflowAt(call int, e *winnow.TooLargeError) *Overflow {
	return &Overflow{Call: call, What: e.What, Size: e.Size, Limit: e.Limit, Unit: e.Unit}
}

// Score sums up a strategy's requests, over one recording or many.
type Score struct {
	Strategy string `json:"strategy"`
	Calls    int    `json:"calls"`
	// Peak is the largest request in tokens, and PeakRatio the largest share of a window.
	Peak      int     `json:"peak"`
	PeakRatio float64 `json:"peak_ratio"`
	// Over counts the requests that do not fit, and Rewrites those that do not
	// extend the request before them.
	Over     int `json:"over"`
	Rewrites int `json:"rewrites"`
	// Cost is in tokens at the plain input price.
	Cost   int    `json:"cost"`
	Names  Loss   `json:"names"`
	Lines  Loss   `json:"lines"`
	Recall Recall `json:"recall"`
}

func (s *Score) add(t Score) {
	s.Peak, s.PeakRatio = max(s.Peak, t.Peak), max(s.PeakRatio, t.PeakRatio)
	s.Calls += t.Calls
	s.Over += t.Over
	s.Rewrites += t.Rewrites
	s.Cost += t.Cost
	s.Names = Loss{s.Names.Needed + t.Names.Needed, s.Names.Gone + t.Names.Gone}
	s.Lines = Loss{s.Lines.Needed + t.Lines.Needed, s.Lines.Gone + t.Lines.Gone}
	s.Recall = Recall{s.Recall.Searched + t.Recall.Searched, s.Recall.Found + t.Recall.Found}
}

// Recall counts the gone names and lines for which a search was made, and those that it found. In a
// long recording, those are a sample.
type Recall struct {
	Searched int `json:"searched"`
	Found    int `json:"found"`
}

// Loss counts the things that the agent's actions took from the history, and how
// many of them were gone from the request before the action.
type Loss struct {
	Needed int `json:"needed"`
	Gone   int `json:"gone"`
}

// Call describes the request for one model call. Its sizes are in tokens.
type Call struct {
	// Call counts from 1.
	Call     int             `json:"call"`
	Decision winnow.Decision `json:"decision"`
	// Before is the size that the request would have had without this call's compaction.
	Before int   `json:"before"`
	Tokens int   `json:"tokens"`
	Kinds  Tally `json:"kinds"`
	// Cached is the size of the beginning that the request shares with the one before.
	Cached  int  `json:"cached"`
	Cost    int  `json:"cost"`
	Over    bool `json:"over,omitempty"`
	Rewrite bool `json:"rewrite,omitempty"`

	Stages     []winnow.Stage `json:"stages,omitempty"`
	Phase      int            `json:"phase,omitempty"`
	Summarized bool           `json:"summarized,omitempty"`
	LastResort bool           `json:"last_resort,omitempty"`
	// Gone lists the names and lines that the next action needed and the request lacked.
	Gone []string `json:"gone,omitempty"`
	// Warnings are the failures that the request survived, such as a summarizer's.
	Warnings []string `json:"warnings,omitempty"`
	// Change is set at a compaction, even one that left the request too large, if [Watch.Changes] asks for it.
	Change *Change `json:"change,omitempty"`
}
