package tokens

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// subject is an encoding and tiktoken-go's version of it, the reference.
type subject struct {
	*bpeEncoding
	name      string
	reference func() (*tiktoken.Tiktoken, error)
}

var subjects = []subject{newSubject(o200kEncoding, "o200k_base"), newSubject(cl100kEncoding, "cl100k_base")}

func newSubject(e *bpeEncoding, name string) subject {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	return subject{e, name, sync.OnceValues(func() (*tiktoken.Tiktoken, error) { return tiktoken.GetEncoding(name) })}
}

func eachSubject(t *testing.T, test func(*testing.T, subject, *vocabulary)) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			v, err := s.vocabulary()
			require.NoError(t, err)
			test(t, s, v)
		})
	}
}

func (s subject) check(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "'ſ") {
		return // See TestLongSMakesAContraction.
	}
	reference, err := s.reference()
	require.NoError(t, err)
	require.Equal(t, len(reference.EncodeOrdinary(text)), s.Count(text), "%s: %+q", s.name, text)
}

// The fragments meet every rule of splitting, at its edges.
var (
	asciiFragments = []string{
		"a", "s", "the", "ing", "zqx", "A", "T", "HTTP", "Word", "internationalization",
		"'", "'s", "'T", "'re", "'VE", "'m", "'lL", "'d", "'l", "0", "12", "3456789",
		" ", " ", "  ", "        ", "\t", "\v", "\f", "\n", "\n", "\r", "\r\n",
		"/", "//", ".", "_", "(", "\"", "});", "----------", "\x00", "\x1c", "\x1f", "\x7f", "<|endoftext|>",
	}
	allFragments = append([]string{
		"é", "É", "ß", "ǅ", "ʰ", "İ", "\u212a", "слово", "Я", "中", "文字", "かな", "한", "नमस्ते", "\u0301", "\u20dd",
		"²", "Ⅷ", "٣", "\u0085", "\u00a0", "\u2028", "\u3000", "\u200b", "\ufeff", "’", "—", "，", "─",
		"😀", "𝐀", "𝐚", "𝟗", "𠀀", "\U000e0100", "\ufffd", "\xff", "\xe4\xb8", "\xed\xa0\x80",
	}, asciiFragments...)
)

// randomText draws on only a few fragments, so that rare neighbours recur.
func randomText(rng *rand.Rand, fragments []string, length int) string {
	few := make([]string, 1+rng.IntN(12))
	for i := range few {
		few[i] = fragments[rng.IntN(len(fragments))]
	}
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(few[rng.IntN(len(few))])
	}
	return text.String()
}

func TestRandomTextCountsAsInReference(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, _ *vocabulary) {
		rng := rand.New(rand.NewPCG(1, 1))
		for range 500 {
			s.check(t, randomText(rng, asciiFragments, rng.IntN(200)))
			s.check(t, randomText(rng, allFragments, rng.IntN(200)))
		}
		for range 20 {
			s.check(t, randomText(rng, allFragments, 2*minMemoText))
		}
	})
}

func TestLongRunsCountAsInReference(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, _ *vocabulary) {
		for _, unit := range []string{"a", "ab", "A", " ", "\n", " \n", "-", "=-", "中", "😀", "\u0301"} {
			for _, size := range []int{maxShort, maxShort + 1, blockBytes, maxToken + 1, windowBytes, windowBytes + 1, 2500} {
				s.check(t, strings.Repeat(unit, size/len(unit))+"x")
			}
		}
	})
}

func TestCorpusCountsAsInReference(t *testing.T) {
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	if raceDetector {
		t.Skip("the reference takes minutes under the race detector")
	}
	texts := map[string]bool{}
	var collect func(key, value gjson.Result) bool
	collect = func(key, value gjson.Result) bool {
		texts[key.Str], texts[value.Str] = true, true
		if value.Type == gjson.JSON {
			value.ForEach(collect)
		}
		return true
	}
	for _, glob := range []string{"transcripts/*/*.json", "usage/*.jsonl"} {
		paths, err := filepath.Glob(filepath.Join(dir, glob))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			body, err := os.ReadFile(path)
			require.NoError(t, err)
			gjson.ForEachLine(string(body), func(line gjson.Result) bool { return collect(line, line) })
		}
	}
	t.Logf("%d different strings", len(texts))
	eachSubject(t, func(t *testing.T, s subject, _ *vocabulary) {
		for text := range texts {
			s.check(t, text)
		}
	})
}

// loadAll keeps loading out of the first fuzz input, which would look like a hang.
func loadAll(f *testing.F) {
	for _, s := range subjects {
		_, err := s.reference()
		require.NoError(f, err)
		s.Count("")
	}
}

func FuzzCount(f *testing.F) {
	loadAll(f)
	rng := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		f.Add(randomText(rng, allFragments, rng.IntN(150)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range subjects {
			s.check(t, text[:min(len(text), 3*windowBytes)]) // The reference is quadratic.
		}
	})
}

// FuzzFragments spells its text in fragments, which mutating bytes seldom finds.
func FuzzFragments(f *testing.F) {
	loadAll(f)
	f.Add([]byte("each byte picks a fragment"))
	f.Fuzz(func(t *testing.T, picks []byte) {
		for _, fragments := range [][]string{asciiFragments, allFragments} {
			var text strings.Builder
			for _, pick := range picks[:min(len(picks), 300)] {
				text.WriteString(fragments[int(pick)%len(fragments)])
			}
			for _, s := range subjects {
				s.check(t, text.String())
			}
		}
	})
}

func TestBlocksSplitAsCharactersDo(t *testing.T) {
	loadClasses()
	rng := rand.New(rand.NewPCG(3, 3))
	var b block // Reused, as in counting.
	for i := range 20_000 {
		fragments := [][]string{asciiFragments, allFragments}[i%2]
		text := strings.ToValidUTF8(randomText(rng, fragments, 1+rng.IntN(100)), "?")
		b.fill(text)
		for _, p := range []pattern{o200k, cl100k} {
			got, _ := b.starts(p)
			var want uint64
			for start := 0; start < len(text) && got>>start != 0; start += p.pieceLength(text[start:]) {
				want |= 1 << start
			}
			if got != want {
				t.Fatalf("pattern %d, %+q: starts are %b, want %b", p, text, got, want)
			}
		}
	}
}

func TestClassesFollowUnicode(t *testing.T) {
	loadClasses()
	for r := range rune(0x21000) {
		if !utf8.ValidRune(r) {
			continue
		}
		c, _ := classAt(string(r), 0)
		got := [...]bool{c&letter != 0, c == upper, c == lower, c == mark, c == number, c&space != 0}
		want := [...]bool{unicode.IsLetter(r), unicode.IsUpper(r) || unicode.IsTitle(r), unicode.IsLower(r), unicode.IsMark(r), unicode.IsNumber(r), unicode.IsSpace(r)}
		if got != want {
			t.Fatalf("%U has class %08b", r, c)
		}
	}
}

// Narrow windows often disagree. They must then say so, and otherwise be right.
func TestWindowsAreExactOrGiveUp(t *testing.T) {
	eachSubject(t, func(t *testing.T, _ subject, v *vocabulary) {
		rng := rand.New(rand.NewPCG(4, 4))
		outcomes := map[bool]int{}
		for range 500 {
			piece := randomText(rng, allFragments, 150)
			want, _ := newWindow(len(piece)).slide(v, piece)
			got, ok := newWindow(4+rng.IntN(40)).slide(v, piece)
			if outcomes[ok]++; ok {
				require.Equal(t, want, got, "%+q", piece)
			}
		}
		assert.Greater(t, outcomes[true], 50)
		assert.Greater(t, outcomes[false], 50)
	})
}

func TestVocabularyHasEveryTokenInOrder(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, v *vocabulary) {
		ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(s.name + ".tiktoken")
		require.NoError(t, err)
		ordered := make([]string, len(ranks))
		for token, r := range ranks {
			ordered[r] = token
		}
		want := rank(0)
		for _, token := range ordered {
			if got := v.rank(keyOf(token, 0, len(token)), token); got != want {
				t.Fatalf("%+q has rank %d, want %d", token, got, want)
			}
			want += rank(len(token))
			longer := token + "\x00" // It has the same key.
			if _, exists := ranks[longer]; !exists && v.rank(keyOf(longer, 0, len(longer)), longer) != noRank {
				t.Fatalf("%+q is found, but is no token", longer)
			}
		}
	})
}

func TestDamagedVocabularyIsRefused(t *testing.T) {
	for _, file := range []string{"IQ== 0", "IQ== 10\n", "IQ= 0\n", "\n", strings.Repeat("AAAA", 50) + " 0\n"} {
		list := tokenList{text: make([]byte, 0, 1000)}
		assert.Error(t, list.read(strings.NewReader(file)), "%q", file)
	}
	_, err := loadVocabulary("cl100k_base", 10, 10)
	assert.ErrorContains(t, err, "cl100k_base, line ")
}

// OpenAI's tiktoken ignores case by Unicode's folding, so "'ſ" is a contraction.
// tiktoken-go does not see one. The count of 2 is that of OpenAI's tiktoken.
func TestLongSMakesAContraction(t *testing.T) {
	loadClasses()
	assert.Equal(t, len("it'ſ"), o200k.pieceLength("it'ſelf"))
	assert.Equal(t, len("'ſ"), cl100k.pieceLength("'ſelf"))
	assert.Equal(t, 2, o200kEncoding.Count(" I'ſ"))

	reference, err := subjects[0].reference()
	require.NoError(t, err)
	assert.Len(t, reference.EncodeOrdinary(" I'ſ"), 3, "tiktoken-go now agrees: check need not pass over this case")
}
