// Package transport compacts model requests on their way out of an [net/http.Client], so that a
// harness can keep its SDK and its history as they are.
//
//	t, err := transport.New(transport.Options{})
//	client := openai.NewClient(option.WithHTTPClient(t.Client()))
//
// It fits POST requests to these routes, under any prefix, such as that of Azure or of a gateway:
//
//   - OpenAI's Chat Completions and Responses;
//   - Anthropic's Messages, also on Vertex AI and through Bedrock's InvokeModel;
//   - Gemini's generateContent, also on Vertex AI;
//   - Bedrock's Converse;
//   - Ollama's chat API.
//
// Each may be streamed or not, and compressed with gzip or zstd. A request to count tokens is given what
// the next call would send. Any other request passes untouched and unread.
//
// The transport learns from the usage in each reply. When a provider refuses a request as too long,
// or its reasoning as stale, the transport mends the request and sends it again. [Transport.Fit]
// does the same for a body, without HTTP.
//
// # Callers
//
// By default, a caller is a host together with the credentials that are sent to it. A service that has
// many users behind one key should name its callers with [Options.Caller]. Different callers share
// nothing, with one exception: new credentials that bring a conversation's id and its history, as a
// refreshed token does, go on with that conversation.
//
// # Conversations
//
// A request belongs to the conversation whose history it carries on. That is judged by the model's
// replies and by most of the other text. So a harness may change its system prompt, add a reminder,
// retrieved context or a prefill, put the time in its first message, or trim its oldest messages. A
// fork inherits the compactions of the history that it shares, and with them the provider's cache.
// Such conversations live in memory, and nothing outside the transport can reach them.
//
// [WithID] names a conversation instead. It can then be kept in a [winnow.Store].
// [Transport.Open] reaches it for its status, pins, the slash command and the recall tool, and
// [Transport.Delete] ends it. [Transport.List] and [Transport.DeleteAll] reach all of a caller's.
package transport
