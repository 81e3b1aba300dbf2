package gen

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"

	"github.com/winnow/winnow"
)

var words = strings.Fields(`basket cart coupon customer discount invoice ledger order parcel payment price
	receipt refund stock supplier tax total voucher warehouse größe 注文 🧾`)

// asciiWords is the number of words, at the start of the list, that can be used in an identifier.
const asciiWords = 19

func (g *generator) word() string { return words[g.rng.IntN(asciiWords)] }

func (g *generator) path() string { return "shop/" + words[g.rng.IntN(6)] + ".go" }

// size chooses the size of an output, in tokens.
func (g *generator) size() int {
	if g.sometimes(Huge, 15) {
		return g.huge()
	}
	return 10 + g.rng.IntN(g.Window/8)
}

func (g *generator) huge() int { return g.Window/2 + g.rng.IntN(g.Window) }

// prose returns n words that no other text has in that order.
func (g *generator) prose(n int) string {
	g.serial++
	var b strings.Builder
	fmt.Fprintf(&b, "Item %d:", g.serial)
	for range n {
		b.WriteString(" " + words[g.rng.IntN(len(words))])
	}
	return b.String() + "."
}

// source returns about that many tokens of code. One time in four it is a text
// that depends on the path alone, as when a file is read twice.
func (g *generator) source(path string, tokens int) string {
	head := "// " + path + "\npackage shop\n"
	if g.rng.IntN(4) == 0 {
		return head + strings.Repeat("var _ = register(\""+path+"\")\n", g.Window/200)
	}
	return head + g.lines(tokens/20, func() string {
		return fmt.Sprintf("func %sOf%d(%s int) int { return %s * %d }", g.word(), g.rng.IntN(99), g.word(), g.word(), g.rng.IntN(99))
	})
}

// log returns about that many tokens of a test run, with the verdict last.
func (g *generator) log(tokens int) string {
	return g.lines(tokens/12, func() string {
		return fmt.Sprintf("=== RUN Test_%s/%s_%d", g.word(), words[g.rng.IntN(len(words))], g.rng.IntN(999))
	}) + "\nFAIL: " + g.prose(5)
}

func (g *generator) lines(n int, line func() string) string {
	lines := []string{"// " + g.prose(2)}
	for range n {
		lines = append(lines, line())
	}
	return strings.Join(lines, "\n")
}

// image returns a small picture that differs from every other.
func (g *generator) image() winnow.Part {
	g.serial++
	picture := image.NewGray(image.Rect(0, 0, 64, 48))
	copy(picture.Pix, fmt.Sprint(g.serial))
	var b bytes.Buffer
	_ = png.Encode(&b, picture) // Writing to a buffer cannot fail.
	return winnow.Part{Kind: winnow.KindMedia, Media: []winnow.Media{{MIME: "image/png", Data: base64.StdEncoding.EncodeToString(b.Bytes())}}}
}
