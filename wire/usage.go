package wire

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// ParseUsage returns the usage in a whole reply, streamed or not, and whether
// there was any.
func ParseUsage(format winnow.Provider, reply []byte) (winnow.Usage, bool) {
	r := NewUsageReader(format)
	_, _ = r.Write(reply) // never fails
	return r.Usage()
}

// UsageReader finds the usage in one reply as it passes: a JSON object,
// server-sent events, or Gemini's streamed array. Write the reply to it,
// decompressed, in chunks of any size. It holds at most 64 KiB, however long the
// reply, and is not safe for concurrent use.
type UsageReader struct {
	// Format is the reply's format. With an unknown one, no usage is found.
	Format winnow.Provider

	usage  winnow.Usage
	events events
	finder finder
}

// NewUsageReader returns a reader for one reply in the given format.
func NewUsageReader(format winnow.Provider) *UsageReader { return &UsageReader{Format: format} }

// Write implements [io.Writer]. It never fails.
func (r *UsageReader) Write(p []byte) (int, error) {
	if f, err := formatOf(r.Format); err == nil {
		r.events.feed(p, &r.finder, func(v rawjson.Value) { f.usage(&r.usage, v) })
	}
	return len(p), nil
}

// Usage returns the latest figures, and whether the size of the prompt is among them.
func (r *UsageReader) Usage() (winnow.Usage, bool) {
	if r.usage.Input == 0 {
		return winnow.Usage{}, false
	}
	return r.usage, true
}

// update replaces a figure if the reply gives it. Streams repeat running
// totals, so nothing is ever summed, and some pad later events with zeros.
func update(figure *int, v rawjson.Value) {
	if n := v.Count(); n > 0 {
		*figure = n
	}
}

// anthropicUsage adds up the prompt, which Anthropic reports in three parts.
func anthropicUsage(u *winnow.Usage, v rawjson.Value) {
	// With iterations, the top level totals several model calls. The last is the one that counts.
	var last rawjson.Value
	for iteration := range v.Get("iterations").Elements() {
		if typ := iteration.Get("type"); typ.Is("message") || typ.Is("fallback_message") {
			last = iteration
		}
	}
	if last.Present() {
		*u, v = winnow.Usage{}, last
	} else if v.Get("iterations").Len() > 0 {
		*u = winnow.Usage{}
		return
	}
	fresh := u.Input - u.CacheRead - u.CacheWrite
	input, read, write := v.Get("input_tokens"), v.Get("cache_read_input_tokens"), v.Get("cache_creation_input_tokens")
	if input.Count() > 0 || read.Count() > 0 || write.Count() > 0 {
		for figure, given := range map[*int]rawjson.Value{&fresh: input, &u.CacheRead: read, &u.CacheWrite: write} {
			if given.Present() {
				*figure = given.Count()
			}
		}
	}
	u.Input = fresh + u.CacheRead + u.CacheWrite
	update(&u.Output, v.Get("output_tokens"))
}

// openAIUsage reads both of OpenAI's formats, in which the details are parts of the prompt.
func openAIUsage(u *winnow.Usage, v rawjson.Value) {
	details := v.Get("prompt_tokens_details", "input_tokens_details")
	update(&u.Input, v.Get("prompt_tokens", "input_tokens"))
	update(&u.Output, v.Get("completion_tokens", "output_tokens"))
	update(&u.CacheRead, v.Get("prompt_cache_hit_tokens", "cached_tokens")) // DeepSeek, Kimi
	update(&u.CacheRead, details.Get("cached_tokens"))
	update(&u.CacheWrite, details.Get("cache_write_tokens"))
}

func geminiUsage(u *winnow.Usage, v rawjson.Value) {
	update(&u.Input, v.Get("promptTokenCount", "prompt_token_count"))
	update(&u.CacheRead, v.Get("cachedContentTokenCount", "cached_content_token_count"))
	u.Output = max(u.Output, v.Get("candidatesTokenCount", "candidates_token_count").Count()+
		v.Get("thoughtsTokenCount", "thoughts_token_count").Count())
}
