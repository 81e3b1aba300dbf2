package winnow

import (
	"math"

	"github.com/winnow/winnow/internal/family"
	"github.com/winnow/winnow/tokens"
)

// Meter estimates what a provider will count. It is safe for concurrent use.
type Meter struct {
	family   family.Family
	memo     *memo
	overhead int
	// scale is the correction learnt from reported usage, at least 1.
	scale float64
	// unreasoned counts reasoning as nothing, since the pass will strip it.
	unreasoned bool
}

// NewMeter returns a meter for p's provider and model. With a nil counter it
// uses the tokenizer and margins of the model's family, erring on the high side.
// With a counter it adds only the framing of messages and the price of media.
func NewMeter(p Prompt, counter tokens.Counter) *Meter {
	m := &Meter{family: family.Of(string(p.provider()), p.Model, counter), memo: newMemo(), scale: 1}
	m.overhead = m.head(p)
	return m
}

// head counts what p holds outside its messages.
func (m *Meter) head(p Prompt) int {
	n := m.family.Request + m.text(p.System) + m.text(p.Extra)
	for _, t := range p.Tools {
		n += m.family.Exchange + m.text(t.Name) + m.text(t.Description) + m.text(t.Schema)
	}
	return n
}

// Overhead returns the tokens that the prompt holds outside its messages.
func (m *Meter) Overhead() int { return m.scaled(m.overhead) }

// Text returns the tokens in a text.
func (m *Meter) Text(text string) int { return m.scaled(m.text(text)) }

// Part returns the tokens in a part. Media is priced by its dimensions.
func (m *Meter) Part(p Part) int { return m.scaled(m.part(&p)) }

// Messages returns the tokens in messages, with their framing.
func (m *Meter) Messages(messages ...Message) int {
	n := 0
	for i := range messages {
		n += m.scaled(m.message(&messages[i]))
	}
	return n
}

func (m *Meter) scaled(n int) int { return int(math.Ceil(float64(n) * m.scale)) }

func (m *Meter) message(msg *Message) int {
	n := m.family.Message
	for i := range msg.Parts {
		n += m.part(&msg.Parts[i])
	}
	return n
}

func (m *Meter) part(p *Part) int {
	if m.unreasoned && p.Kind == KindReasoning {
		return 0
	}
	n := m.text(p.Text)
	switch p.Kind {
	case KindCall:
		n += m.family.Exchange + m.text(p.Name)
	case KindResult:
		n += m.family.Exchange
	}
	return n + 1600*len(p.Media)
}

func (m *Meter) text(text string) int {
	return int(math.Ceil(float64(m.memo.count(m.family.Counter, text)) * m.family.Margin))
}
