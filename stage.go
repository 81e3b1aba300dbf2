package winnow

import (
	"github.com/winnow/winnow/compaction"
)

// Stage is a rung of the ladder. A higher stage frees more and forgets more.
type Stage = compaction.Stage

// The stages, lowest first. They are required above 60, 70, 80, 90 and 95% of the window.
const (
	// BudgetReduce trims old tool results, which is cheap and loses little.
	BudgetReduce = compaction.BudgetReduce
	// Snip replaces file reads that are out of date with stubs.
	Snip = compaction.Snip
	// Microcompact folds the older steps into the digest.
	Microcompact = compaction.Microcompact
	// ContextCollapse moves the remaining file reads into the digest's inventory.
	ContextCollapse = compaction.ContextCollapse
	// AutoCompact folds everything but the newest step into the digest.
	AutoCompact = compaction.AutoCompact
)

// Stages returns every stage, lowest first.
func Stages() []Stage { return compaction.Stages() }
