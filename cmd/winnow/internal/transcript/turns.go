package transcript

import (
	"slices"
	"time"

	"github.com/winnow/winnow/internal/rawjson"
)

// turns builds a list of messages in which the user and the model alternate, as
// Anthropic and Gemini require.
type turns []turn

// turn is one message. Its blocks are JSON objects.
type turn struct {
	role string
	// at is the date of its last block.
	at time.Time
	// results go before the other blocks, since they must follow their calls directly.
	results, blocks []string
}

const userRole = "user"

// last returns the last turn, after adding one if that has another role.
func (t *turns) last(role string) *turn {
	if n := len(*t); n == 0 || (*t)[n-1].role != role {
		*t = append(*t, turn{role: role})
	}
	return &(*t)[len(*t)-1]
}

func (t *turns) add(role, block string) {
	last := t.last(role)
	last.blocks = append(last.blocks, block)
}

func (t *turns) addResult(block string) {
	last := t.last(userRole)
	last.results = append(last.results, block)
}

// date gives the last turn the date of the record that was just added, if that has one.
func (t turns) date(record rawjson.Value) {
	if at := timeOf(record.Get("timestamp")); len(t) > 0 && !at.IsZero() {
		t[len(t)-1].at = at
	}
}

// list returns the turns as a JSON array, with each one's blocks under key, and their
// dates. It leaves out a closing reply, and counts it in o.
func (t turns) list(key string, o *Origin) (list string, times []time.Time) {
	if n := len(t); n > 0 && t[n-1].role != userRole {
		t = t[:n-1]
		o.leftOut[closingReply]++
	}
	messages := make([]string, len(t))
	for i, m := range t {
		messages[i] = rawjson.New().SetText("role", m.role).Set(key, rawjson.List(slices.Concat(m.results, m.blocks)...)).String()
		times = append(times, m.at)
	}
	return rawjson.List(messages...), times
}
