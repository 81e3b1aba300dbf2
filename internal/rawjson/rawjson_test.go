package rawjson_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/rawjson"
)

func parse(t *testing.T, text string) rawjson.Value {
	v, err := rawjson.Parse(text)
	require.NoError(t, err)
	return v
}

func TestCanonical(t *testing.T) {
	v := parse(t, ` { "b" : [1.0, "\u003c\/\u000a\ud83c\udf50\u0001"], "a": 1, "\u0061": {"x": null, "y": 2} } `)
	assert.Equal(t, `{"a":{"x":null,"y":2},"b":[1.0,"</\n🍐\u0001"]}`, v.Canonical(nil))
	assert.Equal(t, `{"a":{"y":2}}`, v.Canonical(func(_ rawjson.Value, key string, _ rawjson.Value) bool { return key == "a" || key == "y" }))
}

func TestEditKeepsWhatItDoesNotTouch(t *testing.T) {
	v := parse(t, "{\n  \"a,\": 1.50,\n  \"b\": \"\\u00e9\",\n  \"c\": \"x\"\n}")
	assert.Equal(t, v.Raw(), v.Edit().SetText("b", "é").SetOptional("d", "").String())
	assert.Equal(t, "{\n  \"b\": \"f\",\"d\":[1,2]\n}", v.Edit().Delete("a,").SetText("b", "f").SetOptional("c", "").Set("d", rawjson.List("1", "2")).String())
}

func TestLookUps(t *testing.T) {
	v := parse(t, `{"a":null,"b":7.9,"c":-1,"d":1e999}`)
	assert.Equal(t, 7, v.Get("z", "a", "b").Count())
	assert.Zero(t, v.Get("c").Count())
	assert.Equal(t, 1<<31-1, v.Get("d").Count())
	assert.Empty(t, v.Get("b").Get("x").Text())
}

// FuzzAgainstEncodingJSON checks that both accept the same texts and read the same values.
func FuzzAgainstEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,{}],"a":[]}`, `"\ud83c\udf50\ud83c\n\udf50\"\\\/\b\f\r\t"`, "\"0123456789\x1f\"", "\"\xff\xa2é \\u00e9\"",
		``, `01`, `1.`, `-`, `1e`, `[1,]`, `{"a":1,}`, `{1:2}`, `"\x"`, `"\u12g4"`, `"abc`, `tru`, `[] []`, "0\x00", `{"a" 1}`,
	} {
		f.Add(seed)
	}
	read := func(t *testing.T, text string) (tree any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&tree))
		return tree
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := rawjson.Parse(text)
		if err != nil && strings.Contains(err.Error(), "nested") {
			return
		}
		require.Equal(t, json.Valid([]byte(text)), err == nil, "%v", err)
		require.Equal(t, strings.ToValidUTF8(text, "\uFFFD"), read(t, rawjson.Quote(text)))
		if err != nil {
			return
		}
		canonical := v.Canonical(nil)
		require.Equal(t, canonical, parse(t, canonical).Canonical(nil))
		// The two differ on how many U+FFFD stand for a run of bad bytes.
		if !utf8.ValidString(text) {
			return
		}
		require.Equal(t, read(t, text), read(t, canonical))
		if v.IsObject() {
			require.Equal(t, read(t, text), read(t, v.Edit().String()))
		}
		require.Equal(t, v.IsString(), v.Is(v.Text()))
	})
}
