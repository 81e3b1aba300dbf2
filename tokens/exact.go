package tokens

import "github.com/winnow/winnow/internal/bpe"

// O200k returns the exact counter for o200k_base, the encoding of GPT-4o and
// later OpenAI models. All callers share one vocabulary, which the first count
// loads.
//
// Counting takes linear time, and allocates nothing if the text is UTF-8. Each
// byte that is not counts as U+FFFD, which is what encoding/json sends for it.
// Special tokens, such as <|endoftext|>, count as ordinary text. Letters
// are those of package unicode, so text in characters newer than its tables can
// count slightly differently from OpenAI's own tokenizer.
func O200k() Counter { return bpe.O200k }

// Cl100k returns the exact counter for cl100k_base, the encoding of GPT-4 and
// GPT-3.5. It behaves like [O200k].
func Cl100k() Counter { return bpe.Cl100k }
