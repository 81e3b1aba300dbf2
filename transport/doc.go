// Package transport compacts model requests on their way out of an
// [net/http.Client], so that a harness can keep its SDK and its history as they are.
//
//	t, err := transport.New(transport.Options{Window: 200_000})
//	client := openai.NewClient(option.WithHTTPClient(t.Client()))
//
// It reads POST requests to OpenAI Chat Completions and Responses, Anthropic
// Messages and Gemini generateContent, under any prefix, as on Azure, Vertex AI
// and gateways. All else passes untouched and unread. It learns from the usage in
// each reply, and when a provider refuses a request as too long, or its reasoning
// as stale, it mends the request and sends it again. [Transport.Fit] does the
// same for a body, without HTTP.
//
// # Conversations
//
// Requests to different hosts, or with different credentials, share nothing. See
// [Options.Caller] if the credentials rotate.
//
// Beyond that, a request belongs to the conversation whose history it extends,
// whatever its system prompt and cache marks say. A fork inherits the compactions
// of the history that it shares, and so the provider's cache, and no others. Such
// conversations live in memory, and nothing outside the transport can reach them.
//
// [WithID] names a conversation instead. It can then be kept in a
// [winnow.Store], and [Transport.Conversation] reaches it for the recall tool,
// the slash command, pins and status.
package transport
