package history

import (
	"strings"

	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/llm"
)

// These are the lengths assumed for media that the request only points to.
const (
	remotePages        = 5
	remoteAudioSeconds = 300
	remoteVideoSeconds = 60
)

// media prices an image by its dimensions, a document by its pages or its text, and
// audio and video by their length.
func (m *Meter) media(item *llm.Media) int {
	mime := strings.ToLower(item.MIME)
	seconds := func(remote int) int {
		if item.Data == "" {
			return remote
		}
		return provider.Seconds(mime, item.Data)
	}
	switch kind, _, _ := strings.Cut(mime, "/"); {
	case kind == "image" || kind == "":
		width, height := item.Width, item.Height
		if width <= 0 || height <= 0 {
			width, height = provider.ImageSize(item.Data)
		}
		return m.family.Image(width, height, item.Detail)
	case kind == "audio":
		return m.family.AudioSecond * seconds(remoteAudioSeconds)
	case kind == "video":
		return provider.VideoSecond * seconds(remoteVideoSeconds)
	case item.Data == "":
		return m.family.Page * remotePages
	}
	return m.memo.document(item.Data, m.document)
}

// document goes by the content, because a file's type is often left out or guessed.
func (m *Meter) document(data string) int {
	content := provider.DecodeMedia(data)
	if !provider.IsText(content) {
		return m.family.Page * provider.PDFPages(content)
	}
	return m.margined(m.family.Counter.Count(string(content)))
}
