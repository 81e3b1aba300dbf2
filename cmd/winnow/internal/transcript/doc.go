// Package transcript reads conversations as people have them on disk, and gives each as a request.
//
// [Read] tells a file's shape from its content:
//   - A request body is decoded as it is.
//   - Bare messages, in an array or one to a line, get a body that holds only them.
//   - A request log has bodies, records that hold a request beside its response, or the lines of a batch
//     file. Each request of a conversation repeats those before it, so only the last is kept.
//   - A session log is what an agent keeps for itself, and becomes the last request of its main thread. If
//     the agent compacted its history, its summaries are left out and what they replaced is kept, which
//     gives the conversation as Winnow would have met it.
//   - The logs of pi and opencode, ChatGPT's export and LangChain's messages are in no provider's format, and
//     become Chat Completions requests. The last two keep their closing reply, as bare messages do.
//
// [Origin] says what was left out. [File.Encode] writes changed conversations back in the file's own shape,
// where that shape is made of requests or messages.
//
// A session log becomes the last request of its main thread, for the model that wrote most of it. That
// leaves out sub-agents, what was rewound, the closing reply, bookkeeping, and up to 100 damaged lines.
package transcript
