package engine

import (
	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/compact"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// contained returns the settings with the caller's functions wrapped, so that a panic in one
// of them is noted in faults and the call goes on with a safe answer. The functions that can
// return an error are contained where they are called.
func (c Config) contained(faults *contain.Faults) Config {
	out := c
	out.Threshold = func() (ratio float64) {
		faults.Do("the strategy's Threshold", func() { ratio = c.Threshold() })
		return ratio
	}
	out.Files = func(call llm.Part) (files []compaction.FileAccess) {
		faults.Do("Options.Files", func() { files = c.Files(call) })
		return files
	}
	out.Reduce = func(call llm.Part, output string, n int) (short string) {
		faults.Do("a reducer", func() { short = c.Reduce(call, output, n) })
		return short
	}
	if c.Counter != nil {
		out.Counter = tokens.CounterFunc(func(text string) (n int) {
			if !faults.Do("Options.Counter", func() { n = c.Counter.Count(text) }) {
				n = tokens.O200k().Count(text)
			}
			return n
		})
	}
	out.Models = compact.Contained(c.Models)
	return out
}
