package testkit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// Some harnesses end each request with a reminder that they do not keep.
func TestAPassingReminderDoesNotCostTheCompaction(t *testing.T) {
	compactions := func(remind func([]winnow.Message, winnow.Message) []winnow.Message) (n int) {
		conv, err := winnow.New(8000, strategies.Staged{}, nil)
		require.NoError(t, err)
		history := []winnow.Message{winnow.User("Run the checks.")}
		for step := range 60 {
			id := fmt.Sprint("c", step)
			result := winnow.ToolResult(id, strings.Repeat(fmt.Sprintf("check %d passed\n", step), 80))
			result.Role = winnow.RoleUser
			history = append(history, winnow.Assistant("", winnow.Call(id, "check", "{}")), result)
			sent := remind(slices.Clone(history), winnow.User(fmt.Sprint("Reminder ", step)))
			res, err := conv.Fit(t.Context(), winnow.Prompt{Messages: sent})
			require.NoError(t, err)
			require.Equal(t, sent[len(sent)-1], res.Messages[len(res.Messages)-1])
			if res.Report.Decision == winnow.Compacted {
				n++
			}
		}
		return n
	}
	without := compactions(func(h []winnow.Message, _ winnow.Message) []winnow.Message { return h })
	require.Positive(t, without)

	assert.InDelta(t, without, compactions(func(h []winnow.Message, reminder winnow.Message) []winnow.Message {
		return append(h, reminder)
	}), 1, "as a message of its own")
	assert.InDelta(t, without, compactions(func(h []winnow.Message, reminder winnow.Message) []winnow.Message {
		h[len(h)-1].Parts = slices.Concat(h[len(h)-1].Parts, reminder.Parts)
		return h
	}), 1, "as the last part of the result's message")
}
