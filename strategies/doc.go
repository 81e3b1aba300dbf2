// Package strategies has the ways of compacting a history. Each works as its zero
// value, needs no model, and can be used alone or in a [winnow.Conversation].
//
// [Staged] is the one to use: it forgets least and costs least. [SlidingWindow]
// and [Tiered] are simpler to reason about, and [NoCompact] only measures.
package strategies
