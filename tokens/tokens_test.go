package tokens_test

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow/tokens"
)

var names = []string{"o200k_base", "cl100k_base", "p50k_base", "p50k_edit", "r50k_base", "estimate"}

func named(t *testing.T, name string) tokens.Counter {
	t.Helper()
	counter, err := tokens.Named(name)
	require.NoError(t, err)
	return counter
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
}

// This comes first so that the goroutines also race to load the vocabularies.
func TestConcurrentCountsAgree(t *testing.T) {
	text := strings.Repeat("tokenCounter.countAll(路径) ", 40)
	for _, name := range names {
		counter := named(t, name)
		var counts [8]int
		var group sync.WaitGroup
		for i := range counts {
			group.Go(func() { counts[i] = counter.Count(text) })
		}
		group.Wait()
		for _, count := range counts {
			assert.Equal(t, counter.Count(text), count, name)
		}
	}
}

// The counts are those of OpenAI's tiktoken, with no special token allowed.
func TestKnownCounts(t *testing.T) {
	for _, tc := range []struct {
		name, text                string
		o200k, cl100k, p50k, r50k int
	}{
		{"empty", "", 0, 0, 0, 0},
		{"prose", "They've counted 1234567 words, haven't they?", 12, 13, 12, 12},
		{"code", "if ok {\n        return parseHTTPHeader(b)\n    }\n  ", 13, 12, 17, 26},
		{"scripts", "naïve слово 中文 😀", 6, 8, 14, 14},
		{"special tokens are text", "stop = \"<|endoftext|>\" + \"<|fim_prefix|><|endofprompt|>\"", 22, 23, 25, 25},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.o200k, tokens.O200k().Count(tc.text))
			assert.Equal(t, tc.cl100k, tokens.Cl100k().Count(tc.text))
			assert.Equal(t, tc.p50k, named(t, "p50k_base").Count(tc.text))
			assert.Equal(t, tc.p50k, named(t, "p50k_edit").Count(tc.text))
			assert.Equal(t, tc.r50k, named(t, "r50k_base").Count(tc.text))
		})
	}
}

func TestUnknownNameIsRefused(t *testing.T) {
	for _, name := range []string{"", "gpt-4o", "../o200k_base"} {
		_, err := tokens.Named(name)
		assert.ErrorContains(t, err, `unknown encoding "`+name+`": want o200k_base`)
	}
}

// Quadratic merging would take minutes over these. The counts are OpenAI's.
func TestLongUnbrokenRunsDoNotStall(t *testing.T) {
	for _, tc := range []struct {
		unit          string
		o200k, cl100k int
	}{
		{"a", 12500, 12500},
		{" ", 782, 782},
		{"\n", 6250, 3125},
		{"=", 1562, 1563},
		{"没有标点的长句", 28566, 33327},
	} {
		text := strings.Repeat(tc.unit, 100_000/len(tc.unit))
		assert.Equal(t, tc.o200k, tokens.O200k().Count(text), "%q", tc.unit)
		assert.Equal(t, tc.cl100k, tokens.Cl100k().Count(text), "%q", tc.unit)
	}
	assert.Equal(t, 25_000, named(t, "r50k_base").Count(strings.Repeat("a", 100_000)))
}

func TestInvalidUTF8CountsAsItIsSent(t *testing.T) {
	for _, name := range names[:len(names)-1] {
		counter := named(t, name)
		assert.Equal(t, counter.Count("a\ufffd\ufffdb \ufffd"), counter.Count("a\xe4\xb8b \xff"), name)
	}
	assert.Positive(t, tokens.Estimate().Count("\x80"))
}

func TestCountingDoesNotAllocate(t *testing.T) {
	text := strings.Repeat("It's parseHTTPHeader(), naïve 中文 😀\n", 30) + strings.Repeat("q", 3000)
	for _, counter := range []tokens.Counter{tokens.O200k(), tokens.Cl100k(), tokens.Estimate()} {
		assert.Zero(t, testing.AllocsPerRun(5, func() { counter.Count(text) }))
	}
}

func TestEstimateGoesByKindOfContent(t *testing.T) {
	for _, tc := range []struct {
		name, text string
		tolerance  float64
	}{
		{"data URL", "data:image/png;base64," + base64.StdEncoding.EncodeToString(randomBytes(750_000)), 0.05},
		{"hex", hex.EncodeToString(randomBytes(2000)), 0.05},
		{"prose", "The ferry left before dawn, and by the time the harbour lights had faded most of the passengers were asleep. Only the cook stayed on deck, watching the weather come in from the west.", 0.15},
		{"code", "func sum(values []int) (total int) {\n\tfor _, v := range values {\n\t\tif v > 0 {\n\t\t\ttotal += v\n\t\t}\n\t}\n\treturn total\n}\n", 0.15},
		{"JSON", `{"id":48213,"status":"shipped","items":[{"sku":"A-17","price":12.5},{"sku":"B-2","price":3}],"gift":false}`, 0.15},
		{"Chinese", "测试失败的原因是配置文件没有找到。请先检查路径是否正确，然后重新运行命令，并把输出的结果发给我。", 0.25},
		{"Japanese", "設定ファイルが見つからないため、テストに失敗しました。パスを確認してから、もう一度実行してください。", 0.25},
		{"Russian", "Тест не прошёл, потому что файл настроек не найден. Проверьте путь и запустите команду ещё раз.", 0.25},
	} {
		assert.InEpsilon(t, tokens.O200k().Count(tc.text), tokens.Estimate().Count(tc.text), tc.tolerance, tc.name)
	}
	assert.Zero(t, tokens.Estimate().Count(""))
}

// The estimate's costs were not fitted to the corpus.
func TestEstimateIsCloseOnTranscripts(t *testing.T) {
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(dir, "transcripts", "*", "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		body, err := os.ReadFile(path)
		require.NoError(t, err)
		var exact, estimate int
		var add func(_, value gjson.Result) bool
		add = func(_, value gjson.Result) bool {
			exact += tokens.O200k().Count(value.Str)
			estimate += tokens.Estimate().Count(value.Str)
			if value.Type == gjson.JSON {
				value.ForEach(add)
			}
			return true
		}
		gjson.ParseBytes(body).ForEach(add)
		t.Logf("%.3f %s", float64(estimate)/float64(exact), filepath.Base(path))
		assert.InEpsilon(t, exact, estimate, 0.1, path)
	}
}

func TestANilCounterFuncCountsAsO200k(t *testing.T) {
	assert.Equal(t, 4, tokens.CounterFunc(nil).Count("the quick brown fox"))
}
