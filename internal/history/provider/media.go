package provider

import (
	"encoding/base64"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"strings"

	"golang.org/x/image/webp"
)

// ImageSize returns the pixels of a PNG, JPEG, GIF or WebP image, or zeros. It decodes
// only the header. The format is told by the content, since harnesses mislabel
// it, and never by package image's registry, which any import can change.
func ImageSize(data string) (width, height int) {
	var first [1]byte
	_, _ = open(data).Read(first[:]) // stays zero on error
	var read func(io.Reader) (image.Config, error)
	switch first[0] {
	case 0x89:
		read = png.DecodeConfig
	case 0xff:
		read = jpeg.DecodeConfig
	case 'G':
		read = gif.DecodeConfig
	case 'R':
		read = webp.DecodeConfig
	default:
		return 0, 0
	}
	config, err := read(open(data))
	if err != nil {
		return 0, 0
	}
	return config.Width, config.Height
}

// DecodeMedia returns the content, as far as it is base64.
func DecodeMedia(data string) []byte {
	content, _ := io.ReadAll(open(data)) // the caller sees a short result
	return content
}

// Seconds guesses the length of audio or video from its size, at a bit rate
// that is low for its type, so that the guess is usually long.
func Seconds(mime, data string) int {
	kilobits := 64
	switch {
	case strings.HasPrefix(mime, "video/"):
		kilobits = 500
	case strings.Contains(mime, "wav"), strings.Contains(mime, "pcm"):
		kilobits = 256 // 16 bits at 16 kHz
	}
	return base64.StdEncoding.DecodedLen(len(data))/(kilobits*1000/8) + 1
}

func open(data string) io.Reader {
	return base64.NewDecoder(base64.StdEncoding, standard{strings.NewReader(data)})
}

// standard turns base64's URL alphabet, which Gemini's clients send, into the standard one.
type standard struct{ io.Reader }

func (s standard) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	for i, c := range p[:n] {
		switch c {
		case '-':
			p[i] = '+'
		case '_':
			p[i] = '/'
		}
	}
	return n, err
}
