// Package compact carries out one compaction. A [Pass] runs the strategy, has [Check] hold the result to
// the promise, falls back on the last resort, and archives what went. A [Job] has the edits from which
// strategies are made, and [Summarize] has a model write a summary.
package compact
