package replay

// Report is the comparisons of one or more recordings, under the same strategies.
type Report struct {
	// ReadPrice and WritePrice are those that the costs were reckoned with.
	ReadPrice  float64 `json:"read_price"`
	WritePrice float64 `json:"write_price"`
	// Totals has a score for each strategy, over all the transcripts.
	Totals      []Score       `json:"totals"`
	Transcripts []*Comparison `json:"transcripts"`
}

// Add adds a recording's comparison.
func (r *Report) Add(c *Comparison) {
	r.Transcripts = append(r.Transcripts, c)
	for i, run := range c.Runs {
		if i == len(r.Totals) {
			r.Totals = append(r.Totals, Score{Strategy: run.Strategy})
		}
		r.Totals[i].Add(run.Score)
	}
}
