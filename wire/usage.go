package wire

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ParseUsage returns the usage in a whole reply, which may be a stream. It reports whether the
// reply gave the size of the prompt.
func ParseUsage(format winnow.Provider, reply []byte) (winnow.Usage, bool) {
	r := NewUsageReader(format)
	_, _ = r.Write(reply) // This never fails.
	return r.Usage()
}

// A UsageReader finds the usage in one reply as the reply passes. The reply may be a JSON object,
// server-sent events, Gemini's streamed array, Ollama's lines of JSON or Bedrock's binary frames.
// Write it to the reader after decompression, in chunks of any size.
//
// A UsageReader holds at most 64 KiB of the reply, however long that is. It is not safe for
// concurrent use.
type UsageReader struct {
	format *format // This is nil if the format is unknown.
	usage  winnow.Usage
	events events
}

// NewUsageReader returns a reader for one reply in the given format. If the format is unknown, the
// reader finds nothing.
func NewUsageReader(format winnow.Provider) *UsageReader {
	f, _ := formatOf(format)
	return &UsageReader{format: f}
}

// Write implements [io.Writer]. It never fails.
func (r *UsageReader) Write(p []byte) (int, error) {
	if r.format != nil {
		r.events.feed(p, func(v rawjson.Value) { r.format.usage(&r.usage, v) })
	}
	return len(p), nil
}

// Usage returns the latest figures, and reports whether the size of the prompt is among them.
func (r *UsageReader) Usage() (winnow.Usage, bool) {
	if r.usage.Input == 0 {
		return winnow.Usage{}, false
	}
	return r.usage, true
}

// update replaces a figure if the reply gives one that is not zero. Figures are never added up,
// because a stream repeats its running totals. Some streams also put zeros in their later events.
func update(figure *int, v rawjson.Value) {
	if n := v.Count(); n > 0 {
		*figure = n
	}
}

// anthropicUsage adds up the prompt, which Anthropic reports in three parts.
func anthropicUsage(u *winnow.Usage, v rawjson.Value) {
	if edits := v.Get("applied_edits"); edits.Present() {
		// This is the reply's account of what the server cleared, which stands beside its usage.
		u.Cleared = 0
		for edit := range edits.Elements() {
			u.Cleared += edit.Get("cleared_input_tokens").Count()
		}
		return
	}
	// If there are iterations, the top level is the total of several model calls. Only the last
	// call shows the size of the context.
	var last rawjson.Value
	for iteration := range v.Get("iterations").Elements() {
		if typ := iteration.Get("type"); typ.Is("message") || typ.Is("fallback_message") {
			last = iteration
		}
	}
	if last.Present() {
		*u, v = winnow.Usage{Cleared: u.Cleared}, last
	} else if v.Get("iterations").Len() > 0 {
		*u = winnow.Usage{}
		return
	}
	update(&u.Output, v.Get("output_tokens"))
	// After a server has run tools, a stream's last event gives the total of all its calls. The
	// first event gave the size of the prompt alone, so that one is kept.
	for _, uses := range v.Get("server_tool_use").Members() {
		if uses.Count() > 0 && u.Input > 0 {
			return
		}
	}
	given := func(key string, otherwise int) int {
		if n := v.Get(key); n.Present() {
			return n.Count()
		}
		return otherwise
	}
	read, write := given("cache_read_input_tokens", u.CacheRead), given("cache_creation_input_tokens", u.CacheWrite)
	if input := given("input_tokens", u.Input-u.CacheRead-u.CacheWrite) + read + write; input > 0 {
		u.Input, u.CacheRead, u.CacheWrite = input, read, write
	}
}

// openAIUsage reads the usage in either of OpenAI's formats. Their cached tokens are a part of the
// prompt, and are not added to it.
func openAIUsage(u *winnow.Usage, v rawjson.Value) {
	details := v.Get("prompt_tokens_details", "input_tokens_details")
	update(&u.Input, v.Get("prompt_tokens", "input_tokens"))
	update(&u.Output, v.Get("completion_tokens", "output_tokens"))
	update(&u.CacheRead, v.Get("prompt_cache_hit_tokens", "cached_tokens")) // These are DeepSeek's and Kimi's names.
	update(&u.CacheRead, details.Get("cached_tokens"))
	update(&u.CacheWrite, details.Get("cache_write_tokens"))
}

func geminiUsage(u *winnow.Usage, v rawjson.Value) {
	update(&u.Input, v.Get("promptTokenCount", "prompt_token_count"))
	update(&u.CacheRead, v.Get("cachedContentTokenCount", "cached_content_token_count"))
	u.Output = max(u.Output, v.Get("candidatesTokenCount", "candidates_token_count").Count()+
		v.Get("thoughtsTokenCount", "thoughts_token_count").Count())
}

// ollamaUsage reads Ollama's counts, in which the cached tokens are a part of the prompt.
func ollamaUsage(u *winnow.Usage, v rawjson.Value) {
	update(&u.Input, v.Get("prompt_eval_count"))
	update(&u.CacheRead, v.Get("prompt_eval_cached_count"))
	update(&u.Output, v.Get("eval_count"))
}

// bedrockUsage adds up the prompt, since inputTokens leaves out what the cache read or wrote.
func bedrockUsage(u *winnow.Usage, v rawjson.Value) {
	read, write := v.Get("cacheReadInputTokens").Count(), v.Get("cacheWriteInputTokens").Count()
	if input := v.Get("inputTokens").Count() + read + write; input > 0 {
		*u = winnow.Usage{Input: input, CacheRead: read, CacheWrite: write, Output: v.Get("outputTokens").Count()}
	}
}
