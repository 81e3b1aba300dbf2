package winnow

import "github.com/winnow/winnow/compaction"

// These are the types of package compaction, which documents their fields.
type (
	// Report says what one call decided and did.
	Report = compaction.Report
	// Decision is what a [Conversation] made of a prompt.
	Decision = compaction.Decision
	// Removal is one part that a compaction cut down or took out.
	Removal = compaction.Removal
	// Passage describes one piece of removed text that was attached to a message.
	Passage = compaction.Passage
	// SummaryUsage counts the calls of summarizers.
	SummaryUsage = compaction.SummaryUsage
	// Status is where a conversation stands.
	Status = compaction.Status
	// WindowSource says where the window in a [Status] came from.
	WindowSource = compaction.WindowSource
	// Limits are what a provider has shown that it accepts.
	Limits = compaction.Limits
	// Entry is a line of the ledger.
	Entry = compaction.Entry
	// Origin is what caused an [Entry].
	Origin = compaction.Origin
	// RunStatus is how far an [Entry] got.
	RunStatus = compaction.RunStatus
	// TooLargeError says that a request cannot be made to fit.
	TooLargeError = compaction.TooLargeError
	// Rule is a part of the promise that a strategy's result must keep.
	Rule = compaction.Rule
	// RuleError is the warning for a result that broke a [Rule].
	RuleError = compaction.RuleError
)

// The decisions. See [compaction.Decision].
const (
	Off          = compaction.Off
	Wait         = compaction.Wait
	WouldCompact = compaction.WouldCompact
	Started      = compaction.Started
	Compacted    = compaction.Compacted
	Skipped      = compaction.Skipped
	Deferred     = compaction.Deferred
	Blocked      = compaction.Blocked
)

// The origins and the statuses of an entry. See [compaction.Origin] and [compaction.RunStatus].
const (
	FromSettings   = compaction.FromSettings
	FromThreshold  = compaction.FromThreshold
	FromOverflow   = compaction.FromOverflow
	FromManual     = compaction.FromManual
	FromBackground = compaction.FromBackground
	FromRecovery   = compaction.FromRecovery
	Running        = compaction.Running
	Completed      = compaction.Completed
	Failed         = compaction.Failed
	Cancelled      = compaction.Cancelled
)

// The rules. See [compaction.Rule].
const (
	RuleOpening   = compaction.RuleOpening
	RulePairs     = compaction.RulePairs
	RuleCalls     = compaction.RuleCalls
	RuleEmpty     = compaction.RuleEmpty
	RuleReasoning = compaction.RuleReasoning
	RulePins      = compaction.RulePins
	RuleNewest    = compaction.RuleNewest
	RuleOrder     = compaction.RuleOrder
)

// The sources of a window.
const (
	WindowSet        = compaction.WindowSet
	WindowFromServer = compaction.WindowFromServer
	WindowFromTable  = compaction.WindowFromTable
	WindowLearnt     = compaction.WindowLearnt
	WindowUnknown    = compaction.WindowUnknown
)
