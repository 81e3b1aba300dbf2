package winnow

import (
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/meter"
	"github.com/winnow/winnow/internal/policy"
	"github.com/winnow/winnow/tokens"
)

// Budget says how much of a window is in use, in tokens.
type Budget struct {
	Used int
	// Window is the model's window less the reserve for output.
	Window int
}

// Ratio returns Used ÷ Window, or 0 if there is no window.
func (b Budget) Ratio() float64 { return policy.Ratio(b.Used, b.Window) }

// RequiredStages lists the stages whose rung the usage strictly exceeds, lowest first.
func (b Budget) RequiredStages() []Stage {
	return append([]Stage(nil), Stages()[:policy.Required(b.Used, b.Window)]...)
}

// Meter estimates the tokens that a provider will count. It is safe for concurrent use.
// A nil or zero Meter counts as the meter of an empty [Prompt] does.
type Meter struct{ inner *meter.Meter }

// NewMeter returns a meter for the provider and the model of p. If counter is nil, the
// meter uses the tokenizer and the margins of the model's family, and errs on the high
// side. Given a counter, it adds only the framing of messages and the price of media.
func NewMeter(p Prompt, counter tokens.Counter) *Meter {
	return &Meter{meter.New(new(importPrompt(p)), counter)}
}

func (m *Meter) orDefault() *meter.Meter {
	if m == nil || m.inner == nil {
		return meter.New(&llm.Prompt{}, nil)
	}
	return m.inner
}

// Overhead returns the tokens that the prompt holds outside its messages.
func (m *Meter) Overhead() int { return m.orDefault().Overhead() }

// Text returns the tokens in a text.
func (m *Meter) Text(text string) int { return m.orDefault().Text(text) }

// Part returns the tokens in a part. An image is priced by its dimensions, a PDF by its
// pages, and audio and video by their size.
func (m *Meter) Part(p Part) int { return m.orDefault().Part(importPart(p)) }

// Messages returns the tokens in messages, with their framing.
func (m *Meter) Messages(messages ...Message) int {
	return m.orDefault().Messages(importMessages(messages)...)
}
