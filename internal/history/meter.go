package history

import (
	"math"

	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
	"github.com/winnow/winnow/tokens"
)

// Meter estimates the size of a request as one provider and model will count it. It never changes,
// and is safe for concurrent use. The meters that are derived from it share its memory of counts.
type Meter struct {
	family provider.Family
	memo   *memo
	// overhead is the tokens that the prompt holds outside its messages, before scaling.
	overhead int
	// deferred holds, by name, the definitions of the tools that are not in the overhead.
	deferred map[string]string
	// scale is the correction that was learnt from reported usage. It is at least 1.
	scale float64
	// skipReasoning counts reasoning as nothing, because it is about to be stripped.
	skipReasoning bool
}

// NewMeter returns a meter for p. A nil counter stands for the tokenizer and the margins
// of the model's family.
func NewMeter(p *llm.Prompt, counter tokens.Counter) *Meter {
	rules, _ := provider.RulesOf(p)
	m := Meter{family: provider.FamilyOf(rules.Name, p.Model, counter), memo: newMemo(), scale: 1}
	return m.For(p)
}

// For returns a meter for another prompt to the same model.
func (m Meter) For(p *llm.Prompt) *Meter {
	m.overhead = m.family.Request + m.text(p.System) + m.text(p.Extra)
	if p.System != "" {
		m.overhead += m.family.System
	}
	if len(p.Tools) > 0 {
		m.overhead += m.family.Preamble
	}
	m.deferred = map[string]string{}
	for _, t := range p.Tools {
		if isDeferred(t) {
			m.deferred[t.Name] = t.Schema
			continue
		}
		if m.family.Typed {
			t.Schema = provider.Declaration(t.Schema)
		}
		m.overhead += m.family.Tool + m.text(t.Name) + m.text(t.Description) + m.text(t.Schema)
	}
	return &m
}

// WithOverhead returns a meter whose prompt holds that many tokens outside its messages.
func (m Meter) WithOverhead(tokens int) *Meter {
	m.overhead = tokens
	return &m
}

// Calibrated returns a meter that counts in the provider's own tokens, given that a
// request which m counts as estimate is known to take used. What the scale does not
// explain is taken for overhead, since removing messages will not free it.
func (m Meter) Calibrated(scale float64, estimate, used int) *Meter {
	m.scale = scale
	m.overhead += int(float64(max(used-m.scaled(estimate), 0)) / scale)
	return &m
}

// SkippingReasoning returns a meter that counts reasoning as nothing if skip is set.
func (m Meter) SkippingReasoning(skip bool) *Meter {
	m.skipReasoning = skip
	return &m
}

// Overhead returns the tokens that the prompt holds outside its messages.
func (m *Meter) Overhead() int { return m.scaled(m.overhead) }

// Text returns the tokens in a text.
func (m *Meter) Text(text string) int { return m.scaled(m.text(text)) }

// Part returns the tokens in a part.
func (m *Meter) Part(p llm.Part) int { return m.scaled(m.part(&p)) }

// Messages returns the tokens in messages, with their framing.
func (m *Meter) Messages(messages ...llm.Message) int {
	n := 0
	for i := range messages {
		n += m.scaled(m.message(&messages[i]))
	}
	return n
}

// Request returns the tokens in a whole request that holds messages.
func (m *Meter) Request(messages []llm.Message) int { return m.Overhead() + m.Messages(messages...) }

// Expect makes room to remember the counts of a history of that many messages.
func (m *Meter) Expect(messages int) { m.memo.reserve(2 * messages) }

func (m *Meter) scaled(n int) int { return int(math.Ceil(float64(n) * m.scale)) }

func (m *Meter) message(msg *llm.Message) int {
	if msg.Cleared {
		return 0
	}
	n := m.family.Message + m.text(msg.Name)
	for i := range msg.Parts {
		n += m.part(&msg.Parts[i])
	}
	return n
}

func (m *Meter) part(p *llm.Part) int {
	if m.skipReasoning && p.Kind == llm.KindReasoning {
		return 0
	}
	n, sealed := m.text(p.Text), m.family.Sealed(p.Signature)
	switch p.Kind {
	case llm.KindReasoning:
		// The model reads what is sealed. The text is only a copy or a summary of it.
		n, sealed = max(n, sealed), 0
	case llm.KindCall:
		n += m.family.Exchange + m.text(p.Name)
	case llm.KindResult:
		n += m.family.Exchange
	}
	for i := range p.Media {
		n += m.media(&p.Media[i])
	}
	return n + sealed + m.loaded(p)
}

func (m *Meter) text(text string) int { return m.margined(m.memo.count(m.family.Counter, text)) }

func (m *Meter) margined(n int) int { return int(math.Round(float64(n) * m.family.Margin)) }
