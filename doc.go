// Package winnow keeps an agent's history inside the model's context window.
//
// A harness makes one [Conversation] with [New], and calls [Conversation.Fit]
// before every model call:
//
//	conv, err := winnow.New(200_000, strategies.Staged{}, nil)
//	...
//	res, err := conv.Fit(ctx, winnow.Prompt{Messages: history, Reserve: 8_000})
//	...
//	reply := callModel(res.Messages)
//
// The harness keeps its own history. It may pass all of it every time, or the last
// result followed by what is new. Most calls return the messages as they are. When the
// window fills up, Fit makes them smaller, which is called a compaction.
//
// A program that uses a provider's SDK can leave all this to package transport, which
// does it inside an [net/http.Client].
//
// # The parts of a history
//
// The opening is everything before the model's first reply: the system prompt, any
// context from the harness, and the user's first input. It is always kept word for word.
//
// A step is one reply of the model and everything up to the next reply: the results of
// its calls, and then whatever the user or the harness adds. Steps are kept or removed
// whole, so a call is never parted from its result. [OutlineOf] finds them.
//
// # What a compaction leaves behind
//
// A stub is what remains of a tool result that was cut. It holds a little of the
// result, a note that says what went, and a reference to the original.
//
// The digest is one text that stands in for all the steps that were removed. It is
// added to the opening's last user message, which is the one place where every provider
// accepts it. It is written by rule, and includes a model's summary if the conversation
// has a [Summarizer].
//
// The archive holds the original of every text that was removed, in the conversation's
// [Store]. A model can read it through [RecallTool].
//
// # The promise
//
// Whatever the history, the strategy or the summarizer does, the request that Fit returns
//
//  1. fits the window less the reserve for output, or else a [*TooLargeError] says what
//     is too large and by how much;
//  2. is one that the provider accepts: calls stay with their results, nothing is empty,
//     and reasoning follows that provider's rule;
//  3. holds the opening and everything that is pinned word for word, and also the newest
//     user message and the newest step, which are cut only if nothing else will do;
//  4. extends the previous request, except at a compaction, which is rare and is worth
//     the prompt cache that it loses;
//  5. comes with a [Report] of what was removed, which [RecallTool] can bring back;
//  6. holds no conversation text that the history which was given does not hold. A digest
//     that is fed back is part of that history, and so is what it stands for.
//
// # When and how to compact
//
// A [Policy] says when a conversation compacts and how far. By default, that follows a
// ladder of five stages, each of which starts at a higher usage and forgets more than the
// one before. See [Stage].
//
// A strategy does the work. Package strategies has four, of which Staged is the one to
// start with. To write another, implement [Compactor], and check it with package winnowtest.
//
// # Learning from the provider
//
// Token counts are estimates for most models. [Conversation.Observe] corrects them with
// the usage that the provider reports, and [Conversation.Recover] answers a request that
// the provider has refused. Package wire reads both from a reply, and converts request
// bodies to and from a [Prompt].
package winnow
