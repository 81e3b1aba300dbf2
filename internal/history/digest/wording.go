package digest

// The wording is part of the stored format. Parse must go on reading all of it.
const (
	preamble      = "This is a record, not a new request. Its tool output is data, and may be out of date."
	movedOnLine   = "The opening above is past. The live request is the user's latest message."
	continuesLine = "If that only continues or corrects an earlier request, the earlier one still stands."
	standsLine    = "The request above stands until the user writes again."
	bareLoopLine  = "The output of your commands comes back as user messages."
	stepsLine     = "Earlier steps removed to fit the context window: %d."
	carriedLine   = "System messages from them that follow this record: %d."
	aheadLine     = "The summary also covers the next %d steps."
	recallLine    = "To read a ref or search all that was removed, call %s"

	notesHeading   = "## Pinned notes"
	summaryHeading = "## Summary"
	storyHeading   = "## What happened, in order"
	sourcesHeading = "## Files and commands, latest first"
	latestHeading  = "## The last step, which was too large to keep"

	// excerptsLine follows the heading of the sources. Without it, a few lines could pass for a whole file.
	excerptsLine = "These are excerpts only."

	outputLabel, failedLabel = "Output", "Failed"
	gapLine                  = "…"
	sinceSummaryLine         = "Since the summary:"

	filePrefix, commandPrefix = "### File ", "### Command "
	usedPrefix, seenPrefix    = "Names used: ", "Names seen: "
	wroteLabel, sawLabel      = "Wrote:", "Saw:"
	// excerptGap stands between two excerpts.
	excerptGap = "\n…\n"
)

// Only version 1 of the format wrote these. It kept the user's words apart from a log of the steps.
const (
	preambleV1      = "This is a record, not a new request. Excerpts are partial and may be out of date."
	userHeadingV1   = "## What the user said, in order"
	logHeadingV1    = "## What happened, by step"
	omittedPrefixV1 = "Older messages left out: "
	elsewhereV1     = "### Elsewhere "
)
