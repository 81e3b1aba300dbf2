package provider

import (
	"cmp"
	"regexp"

	"github.com/winnow/winnow/tokens"
)

var geminiVersion = regexp.MustCompile(`gemini-(\d{1,2})(?:\.(\d))?(?:\D|$)`)

// gemini returns the family of a Gemini model. Version 0 is taken for the newest.
func gemini(version int) Family {
	f := Family{
		TextPrice{
			Counter: tokens.CounterFunc(geminiCount), Margin: 1.03, envelope: 50,
			Message: 1, Exchange: 10, Tool: 6,
		},
		MediaPrice{image: geminiLevels, Page: 560, AudioSecond: 32},
	}
	if version > 0 && version < 300 {
		// In the recorded requests, a page cost either one crop or five, and most signatures cost
		// nothing.
		f.image, f.Page, f.envelope = geminiCrops, 5*geminiCrop, 0
	}
	return f
}

// geminiCount returns the count of o200k_base plus the further splits that Gemini's tokenizer
// makes. Gemini makes a token of every digit, where o200k_base takes three at a time. It also never
// joins a line break or an underscore to its neighbours. Prose therefore counts about the same, and
// code and logs count a fifth more.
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

// geminiLevels is the rule of Gemini 3, which prices an image by its resolution setting alone.
func geminiLevels(_, _ float64, detail string) float64 { return cmp.Or(levels[detail], 1120) }

const geminiCrop = 258

// geminiCrops is the rule before Gemini 3. It charges for the whole image, and for up to seven
// crops of a large one. The side of a crop is two thirds of the image's short side.
func geminiCrops(w, h float64, detail string) float64 {
	switch {
	case detail == "low":
		return 66
	case detail == "medium" || max(w, h) <= 384:
		return geminiCrop
	}
	return geminiCrop * (1 + min(squares(w, h, min(w, h)/1.5), 7))
}
