package family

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

// openAI needs no margin, since the tokenizer is the model's own.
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

// openAIMedia allows for a dense page. No price is documented, and the recorded
// pages, which are sparse, cost up to 1,000.
func openAIMedia(image imageRule) Media { return Media{image: image, Page: 1500, AudioSecond: 10} }

func openAIImage(model string, version int) imageRule {
	mini := strings.Contains(model, "-mini")
	switch {
	case strings.Contains(model, "-nano"):
		return patches(2.46, 0)
	case strings.Contains(model, "4o-mini"):
		return tiles(2833, 5667)
	case mini && version >= 500:
		return patches(1.2, 0) // as reported; 1.62 is documented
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

// tiles counts squares of 512 pixels, in an image scaled to at most 2,048 by 768.
func tiles(base, each float64) imageRule {
	return func(w, h float64, detail string) float64 {
		if detail == "low" {
			return base
		}
		w, h = shrink(w, h, min(2048/max(w, h), 768/min(w, h)))
		return base + each*squares(w, h, 512)
	}
}

// patches counts squares of 32 pixels, up to a limit that from GPT-5.4 on depends
// on the detail. Small models keep the old limit, and give version 0.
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
