package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// body returns a request with a message for each word. A word in capitals is a reply.
func body(words string) string {
	var messages []string
	for word := range strings.FieldsSeq(words) {
		role := "user"
		if word == strings.ToUpper(word) {
			role = "assistant"
		}
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, role, word))
	}
	return `{"messages":[` + strings.Join(messages, ",") + `]}`
}

func read(t *testing.T, lines ...string) *File {
	log, err := splitRecords([]byte(strings.Join(lines, "\n")), new(Origin))
	require.NoError(t, err)
	l, err := readRequestLog(log, "", func(records []string) []byte { return []byte(strings.Join(records, "\n")) })
	require.NoError(t, err)
	return l
}

// outline returns each conversation as its line and its words.
func outline(l *File) (all []string) {
	for _, c := range l.Conversations {
		text := c.Label[1:] + ":"
		for _, m := range c.Body.Prompt.Messages {
			text += " " + m.Parts[0].Text
		}
		all = append(all, text)
	}
	return all
}

func TestRequestsAreSortedIntoConversations(t *testing.T) {
	for name, c := range map[string]struct {
		requests, want     []string
		earlier, abandoned int
	}{
		"one that grows":          {[]string{"a", "a B c", "a B c D e"}, []string{"3: a B c D e"}, 2, 0},
		"two, interleaved":        {[]string{"a", "x", "x Y z", "a B c"}, []string{"3: x Y z", "4: a B c"}, 2, 0},
		"two with one opening":    {[]string{"a", "a B c", "a", "a Y z", "a B c D e"}, []string{"4: a Y z", "5: a B c D e"}, 3, 0},
		"a retry":                 {[]string{"a B c", "a B c"}, []string{"2: a B c"}, 1, 0},
		"a rewind":                {[]string{"a B c D e", "a B x"}, []string{"2: a B x"}, 0, 1},
		"a passing reminder":      {[]string{"a B c remember", "a B c D e"}, []string{"2: a B c D e"}, 1, 0},
		"old steps are dropped":   {[]string{"a B c D e", "a D e F g", "a F g H i"}, []string{"3: a B c D e F g H i"}, 2, 0},
		"the opening is replaced": {[]string{"a B c D e", "summary D e F g"}, []string{"1: a B c D e", "2: summary D e F g"}, 0, 0},
	} {
		var lines []string
		for _, words := range c.requests {
			lines = append(lines, body(words))
		}
		l := read(t, lines...)
		assert.Equal(t, c.want, outline(l), name)
		assert.Equal(t, []int{c.earlier, c.abandoned}, []int{l.Origin.leftOut[earlierRequest], l.Origin.leftOut[abandonedRequest]}, name)
	}
}

func TestMovingCacheMarksAndAChangingSystemPromptDoNotSplitAConversation(t *testing.T) {
	l := read(t,
		`{"system":"Monday","messages":[{"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}]}]}`,
		`{"system":"Tuesday","messages":[{"role":"user","content":"a"},{"role":"assistant","content":"B"},{"role":"user","content":"c"}]}`)
	assert.Equal(t, []string{"2: a B c"}, outline(l))
}

func TestARequestIsFoundAndReplacedInItsRecord(t *testing.T) {
	for _, record := range []string{
		`%s`, `{"request":%s,"response":{"id":"r"}}`, `{"request":{"url":"/v1/messages","body":%s},"response":null}`,
		`{"custom_id":"1","method":"POST","url":"/v1/chat/completions","body":%s}`, `{"custom_id":"1","params":%s}`,
	} {
		l := read(t, fmt.Sprintf(record, body("a B c")))
		assert.Equal(t, []string{"1: a B c"}, outline(l))
		assert.Equal(t, fmt.Sprintf(record, body("a")), string(l.join([][]byte{[]byte(body("a"))})))
	}
}

func TestABatchKeepsEveryLine(t *testing.T) {
	lines := []string{
		`{"custom_id":"1","body":` + body("a") + `}`,
		`{"custom_id":"2","url":"/v1/embeddings","body":{"input":"text"}}`,
		`{"custom_id":"3","body":{"messages":[{"role":"robot"}]}}`,
		`{"custom_id":"4","body":` + body("a B c") + `}`,
	}
	l := read(t, lines...)
	assert.Equal(t, []string{"1: a", "4: a B c"}, outline(l))
	assert.Equal(t, []string{"read 1 batch file, leaving out 2 records that hold no readable model request"}, l.Origin.Notes(1))
	assert.Equal(t, strings.Join(lines, "\n"), string(l.join([][]byte{[]byte(body("a")), []byte(body("a B c"))})))
}
