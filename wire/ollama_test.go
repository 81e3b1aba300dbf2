package wire_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow"
)

func TestOllamasOptionsGiveTheWindowAndTheReserve(t *testing.T) {
	for options, want := range map[string][2]int{
		`null`:                                  {0, 0},
		`{"num_predict":500}`:                   {0, 500},
		`{"num_ctx":8192,"num_predict":-1}`:     {8192, 0},
		`{"num_ctx":8192,"num_predict":500}`:    {8192, 500},
		`{"num_ctx":8192,"num_predict":100000}`: {8192, 4096},
	} {
		b := decode(t, winnow.Ollama, `{"messages":[],"options":`+options+`}`)
		assert.Equal(t, want, [2]int{b.Window, b.Prompt.Reserve}, options)
	}
	assert.Zero(t, decode(t, winnow.OpenAIChat, `{"messages":[],"options":{"num_ctx":8192}}`).Window, "Ollama ignores it there")
}
