// Package winnow keeps an agent's history inside the model's context window.
//
// A harness makes one [Conversation] with [New] and calls [Conversation.Fit]
// before every model call. Whatever the history, the strategy or the summarizer
// does, the request that Fit returns
//
//  1. fits the window less the reserve for output, or else a [*TooLargeError]
//     says what is too large and by how much;
//  2. is one that the provider accepts: calls stay with their results, nothing is
//     empty, and reasoning follows that provider's rule;
//  3. holds the opening (the system prompt and the first user input) and all that
//     is pinned word for word, and the newest user message and newest step, cut
//     only if nothing else will do;
//  4. extends the previous request, except at a compaction, which is rare and
//     worth the prompt cache that it loses;
//  5. comes with a [Report] of what was removed, which [Conversation.Recall] can
//     bring back for as long as the [Store] keeps it.
//
// Package strategies has the strategies. Package wire reads and writes providers'
// request bodies, and package transport does it all inside an [net/http.Client].
// To write a strategy, see [Compactor] and package winnowtest.
package winnow
