package winnow

import (
	"math"
	"strings"

	"github.com/winnow/winnow/internal/family"
	"github.com/winnow/winnow/internal/media"
	"github.com/winnow/winnow/tokens"
)

// Meter estimates what a provider will count. It is safe for concurrent use. A
// nil or zero Meter is that of an empty [Prompt].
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

func (m *Meter) orDefault() *Meter {
	if m == nil || m.memo == nil {
		return NewMeter(Prompt{}, nil)
	}
	return m
}

// head counts what p holds outside its messages.
func (m *Meter) head(p Prompt) int {
	n := m.family.Request + m.text(p.System) + m.text(p.Extra)
	if p.System != "" {
		n += m.family.System
	}
	if len(p.Tools) > 0 {
		n += m.family.Preamble
	}
	for _, t := range p.Tools {
		if m.family.Typed {
			t.Schema = family.Declaration(t.Schema)
		}
		n += m.family.Tool + m.text(t.Name) + m.text(t.Description) + m.text(t.Schema)
	}
	return n
}

// Overhead returns the tokens that the prompt holds outside its messages.
func (m *Meter) Overhead() int {
	m = m.orDefault()
	return m.scaled(m.overhead)
}

// Text returns the tokens in a text.
func (m *Meter) Text(text string) int {
	m = m.orDefault()
	return m.scaled(m.text(text))
}

// Part returns the tokens in a part. An image is priced by its dimensions, a PDF
// by its pages, and audio and video by their size.
func (m *Meter) Part(p Part) int {
	m = m.orDefault()
	return m.scaled(m.part(&p))
}

// Messages returns the tokens in messages, with their framing.
func (m *Meter) Messages(messages ...Message) int {
	m = m.orDefault()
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
	n, sealed := m.text(p.Text), m.family.Sealed(p.Signature)
	switch p.Kind {
	case KindReasoning:
		// The model reads what is sealed, of which the text is a copy or a summary.
		n, sealed = max(n, sealed), 0
	case KindCall:
		n += m.family.Exchange + m.text(p.Name)
	case KindResult:
		n += m.family.Exchange
	}
	for i := range p.Media {
		n += m.media(&p.Media[i])
	}
	return n + sealed
}

func (m *Meter) text(text string) int { return m.margined(m.memo.count(m.family.Counter, text)) }

func (m *Meter) margined(n int) int { return int(math.Round(float64(n) * m.family.Margin)) }

// What is assumed of media that the request only points to.
const (
	remotePages        = 5
	remoteAudioSeconds = 300
	remoteVideoSeconds = 60
)

func (m *Meter) media(item *Media) int {
	mime := strings.ToLower(item.MIME)
	seconds := func(remote int) int {
		if item.Data == "" {
			return remote
		}
		return media.Seconds(mime, item.Data)
	}
	switch kind, _, _ := strings.Cut(mime, "/"); {
	case kind == "image" || kind == "":
		width, height := item.Width, item.Height
		if width <= 0 || height <= 0 {
			width, height = media.Size(item.Data)
		}
		return m.family.Image(width, height, item.Detail)
	case kind == "audio":
		return m.family.AudioSecond * seconds(remoteAudioSeconds)
	case kind == "video":
		return family.VideoSecond * seconds(remoteVideoSeconds)
	case item.Data == "":
		return m.family.Page * remotePages
	}
	return m.memo.document(item.Data, m.document)
}

// document goes by the content, since a file's type is often left out or guessed.
func (m *Meter) document(data string) int {
	content := media.Decode(data)
	if !media.IsText(content) {
		return m.family.Page * media.Pages(content)
	}
	return m.margined(m.family.Counter.Count(string(content)))
}

// withReasoning returns a meter that counts reasoning even if the pass will strip
// it, for saying how much was freed.
func (m *Meter) withReasoning() *Meter {
	whole := *m
	whole.unreasoned = false
	return &whole
}
