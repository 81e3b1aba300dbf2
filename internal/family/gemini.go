package family

import (
	"cmp"
	"regexp"

	"github.com/winnow/winnow/tokens"
)

var geminiVersion = regexp.MustCompile(`gemini-(\d{1,2})(?:\.(\d))?(?:\D|$)`)

// gemini takes a model of no known version for the newest.
func gemini(version int) Family {
	f := Family{
		Text{
			Counter: tokens.CounterFunc(geminiCount), Margin: 1.03, envelope: 50,
			Message: 1, Exchange: 10, Tool: 6,
		},
		Media{image: geminiLevels, Page: 560, AudioSecond: 32},
	}
	if version > 0 && version < 300 {
		// Recorded pages cost one crop or five, and most recorded signatures nothing.
		f.image, f.Page, f.envelope = geminiCrops, 5*geminiCrop, 0
	}
	return f
}

// geminiCount adds to o200k_base what Gemini's tokenizer splits further. It makes
// a token of every digit, where o200k_base takes three at a time, and joins
// neither a line break nor an underscore to its neighbours. So prose counts about
// the same, and code and logs a fifth more.
func geminiCount(text string) int {
	n, digits := tokens.O200k().Count(text), 0
	for i := range len(text) {
		c := text[i]
		if c < '0' || c > '9' {
			digits = 0
		} else if digits++; digits%3 != 1 {
			n++
		}
		if i > 0 && (c == '\n' || c == '_') && text[i-1] != c {
			n++
		}
	}
	return n
}

var levels = map[string]float64{"low": 280, "medium": 560, "ultra_high": 2240}

// geminiLevels is Gemini 3's rule, in which the size plays no part.
func geminiLevels(_, _ float64, detail string) float64 { return cmp.Or(levels[detail], 1120) }

const geminiCrop = 258

// geminiCrops is the rule before Gemini 3: the whole image, and for a large one
// up to seven crops of two thirds of its short side.
func geminiCrops(w, h float64, detail string) float64 {
	switch {
	case detail == "low":
		return 66
	case detail == "medium" || max(w, h) <= 384:
		return geminiCrop
	}
	return geminiCrop * (1 + min(squares(w, h, min(w, h)/1.5), 7))
}
