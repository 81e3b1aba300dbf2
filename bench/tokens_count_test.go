package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/tokens"
)

var (
	encodings = []string{"o200k_base", "cl100k_base"}
	impls     = []string{"pkoukk", "winnow"} // The baseline is first, for benchstat.
)

// loadCounter returns an implementation's counter, with its vocabulary loaded.
func loadCounter(tb testing.TB, impl, encoding string) tokens.Counter {
	tb.Helper()
	if impl == "pkoukk" {
		tiktoken.SetBpeLoader(loader.NewOfflineLoader())
		encoder, err := tiktoken.GetEncoding(encoding)
		require.NoError(tb, err)
		return tokens.CounterFunc(func(text string) int { return len(encoder.EncodeOrdinary(text)) })
	}
	counter, err := tokens.Named(encoding)
	require.NoError(tb, err)
	counter.Count("x")
	return counter
}

// corpusStrings returns every string value in the transcripts. Blobs, which are
// images, signatures and encrypted reasoning, are over 200 bytes with no white space.
func corpusStrings(tb testing.TB) (text, blobs []string) {
	tb.Helper()
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		tb.Skip("WINNOW_CORPUS is not set")
	}
	var collect func(_, value gjson.Result) bool
	collect = func(_, value gjson.Result) bool {
		switch {
		case value.Type == gjson.JSON:
			value.ForEach(collect)
		case len(value.Str) > 200 && !strings.ContainsAny(value.Str, " \n"):
			blobs = append(blobs, value.Str)
		case value.Str != "":
			text = append(text, value.Str)
		}
		return true
	}
	paths, err := filepath.Glob(filepath.Join(dir, "transcripts", "*", "*.json"))
	require.NoError(tb, err)
	require.NotEmpty(tb, paths)
	for _, path := range paths {
		body, err := os.ReadFile(path)
		require.NoError(tb, err)
		gjson.ParseBytes(body).ForEach(collect)
	}
	return text, blobs
}

func countAll(b *testing.B, counter tokens.Counter, texts ...string) {
	size, count := 0, 0
	for _, text := range texts {
		size += len(text)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	runtime.GC()
	for b.Loop() {
		count = 0
		for _, text := range texts {
			count += counter.Count(text)
		}
	}
	b.ReportMetric(float64(count), "tokens")
}

// BenchmarkCount counts the corpus on one goroutine. Neither implementation
// keeps anything from one string to the next, so every string is new to it.
func BenchmarkCount(b *testing.B) {
	text, blobs := corpusStrings(b)
	for _, encoding := range encodings {
		for _, input := range []struct {
			name  string
			texts []string
		}{{"text", text}, {"blobs", blobs}} {
			for _, impl := range impls {
				b.Run(fmt.Sprintf("enc=%s/input=%s/impl=%s", encoding, input.name, impl), func(b *testing.B) {
					countAll(b, loadCounter(b, impl, encoding), input.texts...)
				})
			}
		}
	}
}

// BenchmarkEstimate sets the estimate beside the exact count that it stands in for.
func BenchmarkEstimate(b *testing.B) {
	text, _ := corpusStrings(b)
	b.Run("impl=winnow", func(b *testing.B) { countAll(b, loadCounter(b, "winnow", "o200k_base"), text...) })
	b.Run("impl=estimate", func(b *testing.B) { countAll(b, tokens.Estimate(), text...) })
}

// BenchmarkUnbrokenRun counts a run and one ten times as long. The shorter is
// the baseline: compare them with benchstat -col /bytes.
func BenchmarkUnbrokenRun(b *testing.B) {
	random := func(size int, first, last rune) string {
		rng := rand.New(rand.NewPCG(1, 2))
		var s strings.Builder
		for s.Len() < size {
			s.WriteRune(first + rng.Int32N(last-first+1))
		}
		return s.String()
	}
	for _, run := range []struct {
		name string
		text func(size int) string
	}{
		{"one-letter", func(size int) string { return strings.Repeat("a", size) }},
		{"letters", func(size int) string { return random(size, 'a', 'z') }},
		{"spaces", func(size int) string { return strings.Repeat(" ", size) }},
		{"cjk", func(size int) string { return random(size, 0x4e00, 0x9fa5) }},
		{"base64", func(size int) string {
			raw := make([]byte, size/4*3)
			_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // It never fails.
			return base64.StdEncoding.EncodeToString(raw)
		}},
	} {
		for _, size := range []int{200_000, 2_000_000} {
			b.Run(fmt.Sprintf("run=%s/bytes=%d", run.name, size), func(b *testing.B) {
				countAll(b, loadCounter(b, "winnow", "o200k_base"), run.text(size))
			})
		}
	}
}
