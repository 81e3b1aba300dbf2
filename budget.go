package winnow

import (
	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// Budget says how many tokens are Used of a Window, and from that, which stages are required.
// See [compaction.Budget].
type Budget = compaction.Budget

// Meter estimates the tokens that a provider will count. It is safe for concurrent use.
// A nil or zero Meter counts as the meter of an empty [Prompt] does.
type Meter struct{ inner *history.Meter }

// NewMeter returns a meter for the provider and the model of p. If counter is nil, the
// meter uses the tokenizer and the margins of the model's family, and errs on the high
// side. Given a counter, it adds only the framing of messages and the price of media.
func NewMeter(p Prompt, counter tokens.Counter) *Meter {
	return &Meter{history.NewMeter(&p, counter)}
}

func (m *Meter) orDefault() *history.Meter {
	if m == nil || m.inner == nil {
		return history.NewMeter(&llm.Prompt{}, nil)
	}
	return m.inner
}

// Overhead returns the tokens that the prompt holds outside its messages.
func (m *Meter) Overhead() int { return m.orDefault().Overhead() }

// Text returns the tokens in a text.
func (m *Meter) Text(text string) int { return m.orDefault().Text(text) }

// Part returns the tokens in a part. An image is priced by its dimensions, a PDF by its
// pages, and audio and video by their size.
func (m *Meter) Part(p Part) int { return m.orDefault().Part(p) }

// Messages returns the tokens in messages, with their framing.
func (m *Meter) Messages(messages ...Message) int {
	return m.orDefault().Messages(messages...)
}
