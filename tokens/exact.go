package tokens

// O200k returns the exact counter for o200k_base, the encoding of GPT-4o and later OpenAI models.
// The first count loads the vocabulary, which all callers then share.
//
// Counting takes time in proportion to the length of the text, and allocates nothing if the text is
// valid UTF-8. An invalid byte counts as U+FFFD, because that is what encoding/json sends for it.
// Special tokens, such as <|endoftext|>, count as ordinary text.
//
// Package unicode decides which characters are letters. Characters that are newer than its tables
// can therefore be counted slightly differently than by OpenAI's own tokenizer.
func O200k() Counter { return o200kEncoding }

// Cl100k returns the exact counter for cl100k_base, the encoding of GPT-4 and
// GPT-3.5. It behaves like [O200k].
func Cl100k() Counter { return cl100kEncoding }
