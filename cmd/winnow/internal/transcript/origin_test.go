package transcript

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNotesAddUpOverLogs(t *testing.T) {
	assert.Empty(t, Origin{}.Notes(1))
	assert.Equal(t, []string{"read 1 request log"}, Origin{Kind: "request log"}.Notes(1))

	a, b := Origin{Kind: "Codex log", lacks: []string{"tool schemas"}}, Origin{Kind: "Codex log", lacks: []string{"the system prompt", "tool schemas"}}
	a.leftOut[bookkeeping], b.leftOut[bookkeeping], b.leftOut[halfWritten] = 1000, 1, 1
	var sum Origin
	sum.Add(a)
	sum.Add(b)
	assert.Equal(t, []string{
		"read 2 Codex logs, leaving out 1,001 bookkeeping entries and 1 half-written last line",
		"not in the log, and so not counted: tool schemas and the system prompt",
	}, sum.Notes(2))
}

func TestEveryOmissionHasWords(t *testing.T) {
	for o := range omissions {
		assert.Regexp(t, `^1 \w`, o.phrase(1))
		assert.Regexp(t, `^2 \w`, o.phrase(2))
	}
}
