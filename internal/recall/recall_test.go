package recall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winnow/winnow/internal/archive"
)

const refA, refB = "0123456789ab", "ffffffffffff"

type texts map[string]string

func (a texts) Get(_ context.Context, ref string) (string, error) {
	if text, ok := a[ref]; ok {
		return text, nil
	}
	return "", fmt.Errorf("wrapped: %w", archive.ErrNotFound)
}

func (a texts) Refs(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(a)), nil }

// everything is a history of which nothing is known but its archive.
var everything = History{Page: archive.Unknown}

// pages follows the headers from a first call to the end, as a model would.
func pages(t require.TestingT, archive Archive, arguments string) (contents []string) {
	for more := true; more; {
		reply, err := New(archive, nil).Handle(context.Background(), everything, arguments)
		require.NoError(t, err)
		header, content, ok := strings.Cut(reply, "\n")
		require.True(t, ok, reply)
		require.LessOrEqual(t, len(content), pageBytes)
		contents = append(contents, content)
		require.Less(t, len(contents), 1000, "the pages do not end")
		_, arguments, more = strings.Cut(header, "; next: ")
	}
	return contents
}

// awkwardText has runs long enough to put every kind of piece on a page's edge.
var awkwardText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.SampledFrom([]string{"a", "\n", "\r\n", "\r", "é", "世", "😀", "\xff", "\x80", "\xf0\x9f", "line\n", "; next: {}\n"})
	count := rapid.OneOf(rapid.IntRange(1, 3), rapid.IntRange(1995, 2005), rapid.IntRange(pageBytes-3, pageBytes+3))
	var text strings.Builder
	for range rapid.IntRange(0, 8).Draw(t, "runs") {
		text.WriteString(strings.Repeat(piece.Draw(t, "piece"), count.Draw(t, "count")))
	}
	return text.String()
})

func TestPagesJoinBackByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + awkwardText.Draw(t, "text")
		got := pages(t, texts{refA: text}, `{"ref":"`+refA+`"}`)
		require.True(t, strings.Join(got, "") == text)
		require.LessOrEqual(t, len(got), 2*len(text)/(pageBytes-utf8.UTFMax)+1)
		characters := 0
		for _, page := range got {
			characters += utf8.RuneCountInString(page)
		}
		require.Equal(t, utf8.RuneCountInString(text), characters, "a page ends inside a character")
	})
}

func TestARangeGivesExactlyItsLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text") + "x"
		lines := slices.Collect(strings.Lines(text))
		from := rapid.IntRange(1, len(lines)).Draw(t, "from")
		to := rapid.IntRange(from, len(lines)+2).Draw(t, "to")
		got := pages(t, texts{refA: text}, fmt.Sprintf(`{"ref":%q,"from":%d,"to":%d}`, refA, from, to))
		require.True(t, strings.Join(got, "") == strings.Join(lines[from-1:min(to, len(lines))], ""))
	})
}

func TestReplies(t *testing.T) {
	archive := texts{refA: "one\r\nTwo Éclairs\nthree (a.c)\ntwo"}
	const second = "ref 0123456789ab, lines 2-2 of 4\nTwo Éclairs\n"
	for arguments, want := range map[string]string{
		`{"ref":"0123456789ab"}`:                                         "ref 0123456789ab, lines 1-4 of 4\n" + archive[refA],
		`{"ref":"0123456789ab","from":2,"to":2}`:                         second,
		`{"ref":" Ref 0123456789AB","from":"2","to":2.0}`:                second,
		`{"ref":"0123456789ab","from":2,"to":2,"search":"","skip":null}`: second,
		`{"ref":"0123456789ab","from":4,"to":-1,"why":"unknown field"}`:  "ref 0123456789ab, lines 4-4 of 4\ntwo",
		`{"ref":"0123456789ab","from":4,"to":1e30}`:                      "ref 0123456789ab, lines 4-4 of 4\ntwo",
		`{"ref":"0123456789ab","from":2,"to":2,"skip":5}`:                "ref 0123456789ab, lines 2-2 of 4, from byte 4 of line 2\nÉclairs\n",
	} {
		reply, err := New(archive, nil).Handle(t.Context(), everything, arguments)
		require.NoError(t, err)
		assert.Equal(t, want, reply, arguments)
	}
}

func TestAPageSaysHowToGetTheNext(t *testing.T) {
	archive := texts{refA: strings.Repeat(strings.Repeat("x", 99)+"\n", 200), refB: strings.Repeat("世", 3000)}
	for arguments, want := range map[string]string{
		`{"ref":"0123456789ab","to":150}`: `ref 0123456789ab, lines 1-80 of 200; next: {"ref":"0123456789ab","from":81,"to":150}`,
		`{"ref":"ffffffffffff"}`:          `ref ffffffffffff, lines 1-1 of 1; next: {"ref":"ffffffffffff","from":1,"skip":7998}`,
	} {
		reply, err := New(archive, nil).Handle(t.Context(), everything, arguments)
		require.NoError(t, err)
		header, _, _ := strings.Cut(reply, "\n")
		assert.Equal(t, want, header)
	}
}

func TestAMistakeGetsAdvice(t *testing.T) {
	archive := texts{refA: "one\ntwo\n"}
	for arguments, want := range map[string]string{
		``:                                       "not a JSON object",
		`{"ref":"0123`:                           "not a JSON object",
		`["0123456789ab"]`:                       "not a JSON object",
		`null`:                                   `Give "ref", "search" or "step"`,
		`{"query":"one"}`:                        `Give "ref", "search" or "step"`,
		`{"ref":123456789012}`:                   `"ref" must be a string`,
		`{"ref":"../state"}`:                     "12 hex digits",
		`{"ref":"ffffffffffff"}`:                 "ref ffffffffffff is not in the archive",
		`{"ref":"ffffffffffff","search":"one"}`:  "ref ffffffffffff is not in the archive",
		`{"ref":"0123456789ab","from":3}`:        "ends at line 2",
		`{"ref":"0123456789ab","from":2,"to":1}`: `"to" (1) is before "from" (2)`,
		`{"ref":"0123456789ab","from":-5}`:       "cannot be negative",
		`{"ref":"0123456789ab","from":"top"}`:    "whole numbers",
		`{"ref":"0123456789ab","from":"NaN"}`:    "whole numbers",
		`{"ref":"0123456789ab","from":1.5}`:      "whole numbers",
		`{"ref":"0123456789ab","skip":4}`:        "is 4 bytes long",
		`{"search":"o.e"}`:                       "No hits",
		`{"search":"one","skip":1}`:              "The hits end at 1",

		`{"search":"` + strings.Repeat("x", 300) + `"}`: "the most is 256",
	} {
		reply, err := New(archive, nil).Handle(t.Context(), everything, arguments)
		require.NoError(t, err, arguments)
		assert.Contains(t, reply, want, arguments)
		assert.NotContains(t, reply, "\n", "advice is a header with no content")
	}
}

// faulty lists a text that it then fails to get.
type faulty struct {
	texts
	getErr, refsErr error
}

func (a faulty) Get(ctx context.Context, ref string) (string, error) {
	if ref == refA {
		return "", a.getErr
	}
	return a.texts.Get(ctx, ref)
}

func (a faulty) Refs(context.Context) ([]string, error) { return []string{refA, refB}, a.refsErr }

func TestOnlyTheArchivesFailuresAreErrors(t *testing.T) {
	down, held := errors.New("down"), texts{refB: "needle"}
	for _, arguments := range []string{`{"ref":"` + refA + `"}`, `{"search":"needle"}`} {
		_, err := New(faulty{held, down, nil}, nil).Handle(t.Context(), everything, arguments)
		assert.ErrorIs(t, err, down)
	}
	_, err := New(faulty{held, nil, down}, nil).Handle(t.Context(), everything, `{"search":"needle"}`)
	assert.ErrorIs(t, err, down)

	evicted := faulty{held, archive.ErrNotFound, nil}
	assert.Equal(t, []string{"source unknown (data): needle\n"}, pages(t, evicted, `{"search":"needle"}`))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = New(held, nil).Handle(ctx, everything, `{"search":"needle"}`)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestTheSchemaIsPlainAndMatchesTheArguments(t *testing.T) {
	var schema struct {
		Type       string
		Properties map[string]struct{ Type, Description string }
	}
	decoder := json.NewDecoder(strings.NewReader(Schema))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&schema))

	var names []string
	for field := range reflect.TypeFor[request]().Fields() {
		names = append(names, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(schema.Properties)))
}

func FuzzHandle(f *testing.F) {
	f.Add("one\r\ntwo\xff", "two", 0, 0, 0)
	f.Add("世界\n\n", "", 1, 2, 1)
	f.Add("\n\nİß\n", "\n", 2, 0, 0)
	f.Fuzz(func(t *testing.T, text, search string, from, to, skip int) {
		for _, ref := range []string{"", refA} {
			arguments, err := json.Marshal(request{search, ref, number(from), number(to), number(from), number(skip)})
			require.NoError(t, err)
			for _, arguments := range []string{string(arguments), search} {
				reply, err := New(texts{refA: text}, nil).Handle(t.Context(), everything, arguments)
				require.NoError(t, err)
				header, content, _ := strings.Cut(reply, "\n")
				require.NotEmpty(t, header)
				require.LessOrEqual(t, len(content), pageBytes)
			}
		}
	})
}
