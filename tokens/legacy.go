package tokens

import (
	"sync"
	"unicode"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// legacyPattern splits text for all the encodings older than cl100k_base.
const legacyPattern = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// maxRun is the length, in bytes, of the longest run of one kind of character that tiktoken-go is
// given at once. Its time grows with the square of a run's length.
const maxRun = 1024

var p50k, r50k = newLegacy("p50k_base"), newLegacy("r50k_base")

// legacy counts with tiktoken-go.
type legacy struct {
	encoder func() (*tiktoken.Tiktoken, error)
}

// newLegacy returns a counter that loads its vocabulary at the first count. It does not use
// tiktoken.GetEncoding, which downloads the vocabulary unless a loader is set for the whole process.
func newLegacy(name string) *legacy {
	return &legacy{sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil {
			return nil, err
		}
		core, err := tiktoken.NewCoreBPE(ranks, nil, legacyPattern)
		if err != nil {
			return nil, err
		}
		return tiktoken.NewTiktoken(core, nil, nil), nil
	})}
}

func (l *legacy) Count(text string) int {
	encoder, err := l.encoder()
	if err != nil {
		// This happens only if the embedded files are damaged. No text has more tokens than
		// bytes, so its length is a safe count.
		return len(text)
	}
	count := 0
	for text != "" {
		cut := longRunCut(text)
		count += len(encoder.EncodeOrdinary(text[:cut]))
		text = text[cut:]
	}
	return count
}

// longRunCut returns the offset at which a run first exceeds maxRun, or len(text).
func longRunCut(text string) int {
	type runKind struct{ letter, number, space bool }
	var run runKind
	start := 0
	for i, r := range text {
		if k := (runKind{unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsSpace(r)}); k != run {
			run, start = k, i
		} else if i-start >= maxRun {
			return i
		}
	}
	return len(text)
}
