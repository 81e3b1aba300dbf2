// Package strategies provides the ways of compacting a history. The zero value of each is ready to
// use, and none needs a model. A strategy is usually given to [winnow.New], but its Compact method
// can also be called alone.
//
// Start with [Staged], which keeps the most of what was said and done. [SlidingWindow] and [Tiered]
// are simpler to reason about, and [NoCompact] only measures.
package strategies
