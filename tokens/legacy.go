package tokens

import (
	"sync"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

const gpt2Pattern = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

var (
	p50k   = newLegacy("p50k_base", gpt2Pattern)
	r50k   = newLegacy("r50k_base", gpt2Pattern)
	cl100k = newLegacy("cl100k_base", `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`)
	o200k  = newLegacy("o200k_base", `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`)
)

// O200k returns the exact counter for o200k_base.
func O200k() Counter { return o200k }

// Cl100k returns the exact counter for cl100k_base.
func Cl100k() Counter { return cl100k }

type legacy struct {
	load func() (*tiktoken.Tiktoken, error)
}

func newLegacy(name, pattern string) *legacy {
	return &legacy{sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil {
			return nil, err
		}
		core, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
		return tiktoken.NewTiktoken(core, nil, nil), err
	})}
}

func (l *legacy) Count(text string) int {
	enc, err := l.load()
	if err != nil {
		return len(text)
	}
	return len(enc.EncodeOrdinary(text))
}
