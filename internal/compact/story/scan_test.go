package story

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesAreWordsThatCannotBeGuessed(t *testing.T) {
	for text, want := range map[string][]string{
		"call parseHeader with max_retries":       {"parseHeader", "max_retries"},
		"open src/rate-limit.go and req.body":     {"rate-limit.go", "req.body"},
		"commit 4b63c50, order 99120345":          {"4b63c50", "99120345"},
		`"first\nCurrent line\tsecondName"`:       {"secondName"},
		"The ordinary Words of a sentence. Again": nil,
		"took 115ms at 1200px ____________":       nil,
	} {
		var got []string
		eachName(text, func(name, _ string) { got = append(got, name) })
		assert.Equal(t, want, got, text)
	}
}

func TestGuttersAreRemovedAndTextIsNot(t *testing.T) {
	for line, want := range map[string]string{
		"    12\t\treturn nil": "\treturn nil",
		"   7→  x := 1":        "  x := 1",
		"30:func main() {":     "func main() {",
		"12:30 is lunch":       "12:30 is lunch",
		"404 not found":        "404 not found",
	} {
		assert.Equal(t, want, withoutGutter(line))
	}
}
