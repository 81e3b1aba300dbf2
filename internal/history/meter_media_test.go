package history_test

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
)

func metPrice(model string, m winnow.Media) int {
	return winnow.NewMeter(winnow.Prompt{Model: model}, nil).Part(winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{m}})
}

func metBase64(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

// metImages returns a picture of 300 by 200 pixels in each format.
func metImages(t *testing.T) map[string]string {
	picture := image.NewPaletted(image.Rect(0, 0, 300, 200), color.Palette{color.Black, color.White})
	var p, j, g bytes.Buffer
	require.NoError(t, png.Encode(&p, picture))
	require.NoError(t, jpeg.Encode(&j, picture, nil))
	require.NoError(t, gif.Encode(&g, picture, nil))
	// The header of an extended WebP file, with each side less one in 24 bits.
	webp := "RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x10\x00\x00\x00\x2b\x01\x00\xc7\x00\x00"
	return map[string]string{"png": p.String(), "jpeg": j.String(), "gif": g.String(), "webp": webp}
}

func TestImagesArePricedByEachFamilysRule(t *testing.T) {
	for _, c := range []struct {
		model, detail       string
		width, height, want int
	}{
		{"claude-sonnet-4-5", "", 1000, 1000, 36*36 + 4},
		{"claude-sonnet-4-5", "", 4000, 3000, 1568 + 4},
		{"claude-sonnet-4-5", "", 3136, 56, 56 + 4},
		{"claude-opus-4-7", "", 4000, 3000, 4784 + 4},
		{"gpt-4o", "", 1024, 1024, 85 + 4*170},
		{"gpt-4o", "high", 2048, 4096, 85 + 6*170},
		{"gpt-4o", "low", 2048, 4096, 85},
		{"gpt-4o-mini", "", 100, 100, 2833 + 5667},
		{"gpt-5", "", 100, 100, 70 + 140},
		{"o3", "", 100, 100, 75 + 150},
		{"gpt-4.1-mini", "", 1024, 1024, 1659},
		{"gpt-5.2", "", 6400, 6400, 1844},
		{"gpt-5.4", "high", 6400, 6400, 3000},
		{"gpt-5.4", "original", 6400, 6400, 12_000},
		{"gpt-5.6", "", 6400, 6400, 48_000},
		{"gemini-3-pro", "", 10, 10, 1120},
		{"gemini-3-pro", "low", 4000, 3000, 280},
		{"gemini-2.5-pro", "", 384, 384, 258},
		{"gemini-2.5-pro", "", 960, 540, 7 * 258},
	} {
		got := metPrice(c.model, winnow.Media{MIME: "image/png", Width: c.width, Height: c.height, Detail: c.detail})
		assert.Equal(t, c.want, got, "%+v", c)
	}
}

func TestImageSizeIsReadFromTheHeader(t *testing.T) {
	want := metPrice("claude-sonnet-4-5", winnow.Media{Width: 300, Height: 200})
	for format, content := range metImages(t) {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			// The label is wrong for all but one, and what follows the image is not base64.
			data := alphabet.EncodeToString([]byte(content+strings.Repeat("\x00", 9000))) + "!"
			assert.Equal(t, want, metPrice("claude-sonnet-4-5", winnow.Media{MIME: "image/png", Data: data}), format)
		}
	}
}

func TestImagesOfUnknownSizeCountHigh(t *testing.T) {
	cut := metBase64(metImages(t)["png"][:12])
	for _, model := range []string{"", "claude-opus-4-7", "gpt-4o", "gpt-5.6", "gemini-2.5-pro", "qwen3-vl"} {
		screenshot := metPrice(model, winnow.Media{Width: 1920, Height: 1080})
		for _, m := range []winnow.Media{{URL: "file-1"}, {Data: "not base64"}, {Data: cut}, {Width: -1, Height: 5}, {Width: math.MaxInt, Height: math.MaxInt / 2}} {
			assert.GreaterOrEqual(t, metPrice(model, m), screenshot, "%s %+v", model, m)
			assert.Less(t, metPrice(model, m), 10_000_000, "%s %+v", model, m)
		}
	}
}

func TestDocumentsAudioAndVideo(t *testing.T) {
	const pages = "<</Type/Pages/Count 3>> <</Type/Page>> <</Type /Page /Parent 1 0 R>> <</Type\n/Page/Rotate 0>>"
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err := w.Write([]byte(strings.Repeat(pages, 4)))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	prose := strings.Repeat("The meeting is on Tuesday.\n", 40)
	silence := strings.Repeat("\x00", 620_000)
	for name, c := range map[string]struct {
		model, mime, content string
		want                 int
	}{
		"pdf":           {"claude-sonnet-4-5", "application/pdf", "%PDF-1.4\n" + pages, 3 * 3800},
		"packed pdf":    {"gemini-3-pro", "application/pdf", "%PDF-1.7\n<</Type/ObjStm>>stream\r\n" + packed.String() + "\nendstream", 12 * 560},
		"encrypted pdf": {"gpt-5", "application/pdf", "%PDF-1.7\n<</Type/ObjStm>>stream\n" + silence[:50_000], 3 * 1500},
		"remote pdf":    {"gpt-5", "application/pdf", "", 5 * 1500},
		"text":          {"gpt-5", "text/plain", prose, tokens.O200k().Count(prose)},
		"text as pdf":   {"gpt-5", "application/pdf", prose, tokens.O200k().Count(prose)},
		"mp3":           {"gpt-audio", "audio/mp3", silence, 78 * 10},
		"wav":           {"gemini-3-pro", "audio/wav", silence, 20 * 32},
		"video":         {"gemini-3-pro", "video/mp4", silence, 10 * 300},
		"remote video":  {"gemini-3-pro", "video/mp4", "", 60 * 300},
	} {
		assert.Equal(t, c.want, metPrice(c.model, winnow.Media{MIME: c.mime, Data: metBase64(c.content)}), name)
	}
}

func TestBase64CountsOneWayAsTextAndAnotherAsDocument(t *testing.T) {
	data := metBase64("%PDF-1.4\n<</Type/Page>>" + strings.Repeat(" ", 100))
	m := winnow.NewMeter(winnow.Prompt{Model: "gpt-5"}, nil)
	assert.Equal(t, tokens.O200k().Count(data), m.Text(data))
	assert.Equal(t, 1500, m.Part(winnow.Part{Media: []winnow.Media{{MIME: "application/pdf", Data: data}}}))
}

func TestPastedImageIsNotCountedAsTextAndIsSeen(t *testing.T) {
	data := metBase64(metImages(t)["png"] + strings.Repeat("pixels, ", 200_000))
	pasted := winnow.User("What is wrong in this screenshot?")
	pasted.Parts = append(pasted.Parts, winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", Data: data}}})
	c, err := winnow.New(8000, strategies.Staged{}, nil)
	require.NoError(t, err)
	defer c.Close()
	res, err := c.Fit(t.Context(), winnow.Prompt{Model: "claude-sonnet-4-5", Messages: []winnow.Message{pasted}})
	require.NoError(t, err)
	assert.Equal(t, []winnow.Message{pasted}, res.Messages)
	assert.Less(t, res.Report.After, 150)
}
