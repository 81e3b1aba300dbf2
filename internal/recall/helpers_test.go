package recall

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

type talk = []llm.Message

func user(text string) llm.Message  { return history.Say(llm.RoleUser, text) }
func model(text string) llm.Message { return history.Say(llm.RoleAssistant, text) }

func called(tool, arguments, output string) talk {
	return talk{
		{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.KindCall, ID: "c", Name: tool, Text: arguments}}},
		{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.KindResult, ID: "c", Text: output}}},
	}
}

// smallTalk is the exchanges with those numbers, which are about nothing that a test asks for.
func smallTalk(from, to int) (messages talk) {
	for n := from; n < to; n++ {
		messages = append(messages, model(fmt.Sprintf("It is the case that order %d is on time.", n)), user(fmt.Sprintf("Good. Now for order %d.", n+1)))
	}
	return messages
}

// among returns a history in which each run of messages follows six steps of small talk.
func among(runs ...talk) talk {
	messages := talk{user("Hello.")}
	for i, run := range append(runs, nil) {
		messages = slices.Concat(messages, smallTalk(100*i, 100*i+6), run)
	}
	return messages
}

// asking returns a question about a history, of which the request has kept only the last two messages.
func asking(messages talk, words string) Question {
	request := slices.Concat(messages[len(messages)-2:], talk{user(words)})
	return Question{History: History{Messages: messages}, Request: request, At: 2, Budget: 3000, Count: func(text string) int { return len(text) }}
}

func attached(t *testing.T, ranker Ranker, q Question) Attachment {
	t.Helper()
	a, err := New(nil, ranker).Attach(t.Context(), q)
	require.NoError(t, err)
	return a
}

// rowsOf follows the headers from a first call to the end, and returns the hits.
func rowsOf(t *testing.T, messages talk, req request) (rows []string) {
	t.Helper()
	first, err := json.Marshal(req)
	require.NoError(t, err)
	s := New(nil, nil)
	for arguments, more := string(first), true; more; {
		reply, err := s.Handle(t.Context(), History{Messages: messages}, arguments)
		require.NoError(t, err)
		header, content, _ := strings.Cut(reply, "\n")
		require.LessOrEqual(t, len(content), pageBytes)
		for line := range strings.Lines(content) {
			if line[0] == ' ' {
				rows[len(rows)-1] += line
			} else {
				rows = append(rows, line)
			}
		}
		_, arguments, more = strings.Cut(header, "; next: ")
	}
	return rows
}
