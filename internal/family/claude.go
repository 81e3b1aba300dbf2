package family

import (
	"regexp"
	"strings"

	"github.com/winnow/winnow/tokens"
)

// claudeVersion matches both claude-3-7-sonnet and claude-sonnet-4-5-20250929.
var claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d{1,2}))?(?:\D|$)`)

// IsClaude reports whether a name, in any letter case, is that of a Claude model.
func IsClaude(model string) bool { return strings.Contains(strings.ToLower(model), "claude") }

// Claude returns a Claude model's version times 100, such as 405 for 4.5, or 0
// if the name has none.
func Claude(model string) int { return version(claudeVersion, strings.ToLower(model)) }

// ManualThinking reports whether a Claude model can use manual thinking, under
// which the current turn must begin with its thinking block. Those models do not
// bind thinking to its prefix. Later and unknown ones are taken to.
func ManualThinking(model string) bool {
	v := Claude(model)
	return v > 0 && v <= 406
}

// claudeMargin is what long coding sessions count over o200k_base. English prose
// counts nearer 1.1, but it is not what fills a window.
const claudeMargin = 1.22

// claude takes a model of no known version for the newest.
func claude(version int) Family {
	f := Family{
		Text{
			Counter: tokens.O200k(), Margin: claudeMargin, envelope: 300,
			Request: 3, Message: 3, Exchange: 26, Tool: 22, Preamble: 500,
		},
		// A page is a full-size image and the middle of the documented 1,500 to 3,000 tokens of text.
		Media{image: claudeImage(1568, 1568), Page: 3800, AudioSecond: 32},
	}
	switch {
	case version == 0 || version >= 407:
		// A new tokenizer makes about 30% more of the same text.
		f.Margin, f.Preamble, f.Page = claudeMargin*1.3, f.Preamble*13/10, f.Page*13/10
		f.image = claudeImage(4784, 2576)
	case version < 405:
		f.Preamble = 340
	}
	return f
}

// claudeImage counts patches of 28 pixels, in an image scaled down to the limits.
func claudeImage(maxTokens, maxSide float64) imageRule {
	const framing = 4
	return func(w, h float64, _ string) float64 {
		w, h = shrink(w, h, maxSide/max(w, h))
		return min(squares(w, h, 28), maxTokens) + framing
	}
}
