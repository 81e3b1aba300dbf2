package provider

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// Family says how a provider counts a request. All sizes are in tokens. They come from the providers'
// documentation where that gives them, and the others were fitted to the usage that providers reported
// for recorded requests. See docs/figures.md.
type Family struct {
	TextPrice
	MediaPrice
}

// TextPrice says how everything but media is counted.
type TextPrice struct {
	Counter tokens.Counter
	// Margin is the number of the model's tokens for each of Counter's.
	Margin float64
	// These are the tokens of framing around a request, around a system prompt outside the
	// messages, around a message, around a call or a result, and around a tool's definition.
	Request, System, Message, Exchange, Tool int
	// Preamble is the size of the hidden prompt that a provider adds when there are tools.
	Preamble int
	// Typed says that the model is shown each schema as a type. See [Declaration].
	Typed bool
	// envelope is the length of a signature that holds no reasoning, in bytes.
	// If it is zero, signatures count nothing.
	envelope int
}

// sealedBytes is the number of characters of base64 that hold one of Counter's tokens. A token is a
// little under four bytes of prose, and base64 takes four characters for three bytes.
const sealedBytes = 5

// Sealed returns the tokens of the encrypted reasoning in a signature.
func (t *TextPrice) Sealed(signature string) int {
	if t.envelope == 0 {
		return 0
	}
	return int(float64(max(len(signature)-t.envelope, 0)) / sealedBytes * t.Margin)
}

// FamilyOf returns the family of a model. The model's name counts for more than the provider,
// because gateways serve any model in any format. If counter is not nil, it counts all text,
// and only media and plain framing are added to that.
func FamilyOf(provider llm.Provider, model string, counter tokens.Counter) Family {
	var f Family
	switch model = strings.ToLower(model); {
	case ServesClaude(provider, model):
		f = claude(claudeVersion(model))
	case isOpenAI(model):
		f = openAI(model, provider == llm.OpenAIResponses)
	case strings.Contains(model, "gemini"), provider == llm.Gemini:
		// A tuned Gemini model has whatever name its owner gave it.
		f = gemini(version(geminiVersion, model))
	case model == "":
		f = Family{plain(tokens.O200k()), openAIMedia(tiles(85, 170))}
	default:
		f = unknown()
	}
	if counter != nil {
		f.TextPrice = plain(counter)
		if provider == llm.Anthropic {
			// The system prompt comes in several blocks, each with a type and perhaps a cache mark.
			f.System = 64
		}
	}
	return f
}

// IsHosted reports whether a name is that of a model which only its maker and the large clouds
// serve. Their servers refuse a prompt that is too long, and never cut it.
func IsHosted(model string) bool {
	model = strings.ToLower(model)
	return IsClaude(model) || strings.Contains(model, "gemini") ||
		(isOpenAI(model) || gptVersion.MatchString(model)) && !strings.Contains(model, "gpt-oss")
}

func plain(counter tokens.Counter) TextPrice {
	return TextPrice{Counter: counter, Margin: 1, Request: 3, System: 4, Message: 4, Exchange: 4, Tool: 8}
}

// unknown returns the family of open models, and of any that are too new to be known. Most have a
// smaller vocabulary than o200k_base, and a chat template that spells out tools and calls.
func unknown() Family {
	return Family{
		TextPrice{
			Counter: tokens.O200k(), Margin: 1.25, envelope: 300,
			Request: 3, System: 5, Message: 5, Exchange: 12, Tool: 20, Preamble: 200,
		},
		MediaPrice{image: claudeImage(4784, 2576), Page: 3800, AudioSecond: 32},
	}
}

// version returns the major and minor numbers that pattern captures in a name as one number, such
// as 405 for 4.5. It returns 0 if the pattern does not match.
func version(pattern *regexp.Regexp, model string) int {
	m := pattern.FindStringSubmatch(model)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return major*100 + minor
}
