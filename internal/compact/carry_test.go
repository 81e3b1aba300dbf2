package compact

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

func TestWhereRolesAlternateCarriedMessagesAreJoinedAndStandOnce(t *testing.T) {
	system := func(texts ...string) llm.Message {
		m := llm.Message{Role: llm.RoleSystem}
		for _, text := range texts {
			m.Parts = append(m.Parts, history.Text(text))
		}
		return m
	}
	job := Job{Meter: history.NewMeter(&llm.Prompt{}, nil), Alternates: true}
	carry := func(messages ...llm.Message) []llm.Message { return job.carry(messages, 1000) }
	brief, french, pinned := system("Be brief."), system("Use French."), system("Never push.")
	pinned.Pinned = true

	want := []llm.Message{system("Use French.", "Be brief.")}
	assert.Equal(t, want, carry(brief, french, brief), "from the full history")
	assert.Equal(t, want, carry(append(carry(brief, french), brief)...), "from the last result")
	assert.Equal(t, []llm.Message{brief, pinned, french}, carry(brief, pinned, french), "a pin does not spread")
}
