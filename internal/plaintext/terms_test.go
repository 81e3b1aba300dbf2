package plaintext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func of(text string) (all []string) {
	new(TermSplitter).Each(text, func(term string) { all = append(all, term) })
	return all
}

func TestFormsOfOneWordShareTheirTerms(t *testing.T) {
	for query, text := range map[string]string{
		"parcel weigh":  "The PARCELS were weighed.",
		"Ann":           "Ann's",
		"cafe":          "le Café",
		"réservation":   "les réservations",
		"книга":         "о книгах",
		"parse url":     "parseURL(x)",
		"http server":   "HTTPServer",
		"max age":       "max_age",
		"max_age":       "config[max_age]",
		"limit.go":      "src/limit.go:12",
		"包裹":            "这个包裹很重",
		"ホテル":           "東京のホテルを予約した",
		"호텔":            "호텔에서",
		"โรงแรม":        "จองโรงแรมแล้ว",
		"ORD7001 12.50": "ord7001 cost $12.50",
	} {
		require.NotEmpty(t, of(query))
		assert.Subset(t, of(text), of(query), "%q in %q", query, text)
	}
}

func TestPunctuationAndDataGiveNoTerms(t *testing.T) {
	assert.Empty(t, of(" -> {} … \xff "+strings.Repeat("QUJD", 100)))
	assert.NotEqual(t, of("ORD7001000"), of("ORD7001001"))
}
