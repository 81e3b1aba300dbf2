package provider

import (
	"math"
	"regexp"
	"strings"

	"github.com/winnow/winnow/tokens"
)

var (
	gptVersion = regexp.MustCompile(`gpt-(\d)(?:\.(\d))?`)
	oSeries    = regexp.MustCompile(`(?:^|[/:])(?:o[134]|codex-mini|computer-use)(?:-|$)|gpt-oss`)
	gptSpeech  = regexp.MustCompile(`gpt-(?:audio|realtime)`)
	gptCl100k  = regexp.MustCompile(`gpt-(?:3|4(?:-|$))`)
)

// isOpenAI reports whether the model is one of OpenAI's whose tokenizer is known.
func isOpenAI(model string) bool {
	v := version(gptVersion, model)
	return v >= 300 && v < 600 || oSeries.MatchString(model) || gptSpeech.MatchString(model)
}

// openAI returns the family of an OpenAI model. It needs no margin, because the tokenizer is the
// model's own.
func openAI(model string, responses bool) Family {
	v := version(gptVersion, model)
	t := plain(tokens.O200k())
	t.Typed, t.Tool, t.Preamble, t.envelope = true, 7, 14, 950
	switch {
	case gptCl100k.MatchString(model):
		t.Counter = tokens.Cl100k()
	case v >= 500 || oSeries.MatchString(model):
		// Reasoning models name a channel in each call and result.
		t.Request, t.Exchange = 2, 6
		if !responses {
			t.Preamble = 96
		}
	}
	return Family{t, openAIMedia(openAIImage(model, v))}
}

// openAIMedia prices a page as a dense one. No price is documented. The pages in the recorded
// requests are sparse, and cost up to 1,000 tokens.
func openAIMedia(image imageRule) MediaPrice {
	return MediaPrice{image: image, Page: 1500, AudioSecond: 10}
}

func openAIImage(model string, version int) imageRule {
	mini := strings.Contains(model, "-mini")
	switch {
	case strings.Contains(model, "-nano"):
		return patches(2.46, 0)
	case strings.Contains(model, "4o-mini"):
		return tiles(2833, 5667)
	case mini && version >= 500:
		return patches(1.2, 0) // The documented factor is 1.62, but reported usage shows this one.
	case mini && version == 401:
		return patches(1.62, 0)
	case mini:
		return patches(1.72, 0)
	case version >= 502:
		return patches(1.2, version)
	case version >= 500:
		return tiles(70, 140)
	case oSeries.MatchString(model):
		return tiles(75, 150)
	}
	return tiles(85, 170)
}

// tiles returns the rule that scales an image to at most 2,048 by 768 pixels, and then charges for
// each square of 512 pixels.
func tiles(base, each float64) imageRule {
	return func(w, h float64, detail string) float64 {
		if detail == "low" {
			return base
		}
		w, h = shrink(w, h, min(2048/max(w, h), 768/min(w, h)))
		return base + each*squares(w, h, 512)
	}
}

// patches returns the rule that charges for each square of 32 pixels, up to a limit. From GPT-5.4
// on, the limit depends on the detail. The small models still have the old limit, so their version
// is given as 0.
func patches(each float64, version int) imageRule {
	return func(w, h float64, detail string) float64 {
		limit := 10_000.0
		switch {
		case version < 504:
			limit = 1536
		case detail == "low":
			limit = 256
		case detail == "high":
			limit = 2500
		case version >= 506:
			limit = math.Inf(1)
		}
		return each * min(squares(w, h, 32), limit)
	}
}
