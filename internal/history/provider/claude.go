package provider

import (
	"regexp"
	"strings"

	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

var (
	// claudeName also matches the short names that gateways use, such as "sonnet-4.5".
	claudeName = regexp.MustCompile(`claude|(?:^|[/.])(?:opus|sonnet|haiku|fable|mythos)(?:[-_]?\d|$)`)
	// claudeNumbers matches both claude-3-7-sonnet and claude-sonnet-4-5-20250929.
	claudeNumbers = regexp.MustCompile(`(?:claude-(?:[a-z]+-)?|(?:opus|sonnet|haiku|fable|mythos)-)(\d{1,2})(?:[-.](\d{1,2}))?(?:\D|$)`)
	// anonymous matches the ARNs with which Bedrock names a model without saying which it is.
	anonymous = regexp.MustCompile(`^arn:.*:(?:application-inference-profile|provisioned-model)/`)
)

// IsClaude reports whether a name, in any letter case, is that of a Claude model.
func IsClaude(model string) bool {
	model = strings.ToLower(model)
	// An open model that was trained on Claude's output often says so in its name.
	return claudeName.MatchString(model) && !strings.Contains(model, "distill")
}

// ServesClaude reports whether a request is taken to be for a Claude model. Other models are
// served in Anthropic's format too, so the format decides only when the name says nothing.
func ServesClaude(provider llm.Provider, model string) bool {
	if model == "" || anonymous.MatchString(model) {
		return provider == llm.Anthropic
	}
	return IsClaude(model) && provider != llm.Ollama
}

// claudeVersion returns a Claude model's version times 100, such as 405 for 4.5. It returns 0
// if the name has no version.
func claudeVersion(model string) int { return version(claudeNumbers, strings.ToLower(model)) }

// Up to lastManual, a Claude model can use manual thinking, under which the current turn must begin
// with its thinking block. From firstBound on, thinking is bound to the messages before it.
const lastManual, firstBound = 406, 501

// claudeMargin is the ratio of Claude's count to that of o200k_base in long coding sessions.
// For English prose the ratio is nearer 1.1, but prose is not what fills a window.
const claudeMargin = 1.22

// claude returns the family of a Claude model. Version 0 is taken for the newest.
func claude(version int) Family {
	f := Family{
		TextPrice{
			Counter: tokens.O200k(), Margin: claudeMargin, envelope: 300,
			Request: 3, Message: 3, Exchange: 26, Tool: 22, Preamble: 500,
		},
		// A page costs a full-size image and its text, which is documented as 1,500 to 3,000 tokens.
		MediaPrice{image: claudeImage(1568, 1568), Page: 3800, AudioSecond: 32},
	}
	switch {
	case version == 0 || version >= 407:
		// These models have a tokenizer that makes about 30% more tokens of the same text.
		f.Margin, f.Preamble, f.Page = claudeMargin*1.3, f.Preamble*13/10, f.Page*13/10
		f.image = claudeImage(4784, 2576)
	case version < 405:
		f.Preamble = 340
	}
	return f
}

// claudeImage returns the rule that scales an image down to the limits, and then counts a
// token for each square of 28 pixels.
func claudeImage(maxTokens, maxSide float64) imageRule {
	const framing = 4
	return func(w, h float64, _ string) float64 {
		w, h = shrink(w, h, maxSide/max(w, h))
		return min(squares(w, h, 28), maxTokens) + framing
	}
}
