package transcript

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// session is what an agent's log came to.
type session struct {
	// body is a request in the given format.
	body   string
	format winnow.Provider
	// models counts the replies that each model wrote.
	models map[string]int
	// subAgent reports whether the whole log is a sub-agent's.
	subAgent bool
	origin   Origin
}

func newSession(kind string, format winnow.Provider, lacks ...string) *session {
	return &session{format: format, models: map[string]int{}, origin: Origin{Kind: kind, lacks: lacks}}
}

// model returns the model that wrote the most replies, or "" if the log names none.
func (s *session) model() (most string) {
	for _, name := range slices.Sorted(maps.Keys(s.models)) {
		if most == "" || s.models[name] > s.models[most] {
			most = name
		}
	}
	return most
}

// The things that logs lack.
const (
	systemPrompt = "the system prompt"
	toolSchemas  = "tool schemas"
)

var errNoMessages = errors.New("the session holds no message that was sent to a model")

// readSession returns the session in a log, or nil if the records are not an agent's.
func readSession(log []record) (*session, error) {
	for _, agent := range []struct {
		wrote func(rawjson.Value) bool
		read  func([]record) (*session, error)
	}{{isClaudeCode, readClaudeCode}, {isCodex, readCodex}, {isGeminiCLI, readGeminiCLI}} {
		if slices.ContainsFunc(log, func(r record) bool { return agent.wrote(r.Value) }) {
			return agent.read(log)
		}
	}
	return nil, nil
}

// sessionFile reads an agent's session log. It returns nil if the log is not one.
func sessionFile(log []record, given winnow.Provider) (*File, error) {
	s, err := readSession(log)
	if s == nil || err != nil {
		return nil, err
	}
	if given != "" && given != s.format {
		return nil, fmt.Errorf("it is a %s, whose format is %s and not %s", s.origin.Kind, s.format, given)
	}
	body, err := wire.Decode([]byte(s.body+"\n"), &wire.Options{Format: s.format, Model: s.model()})
	if err != nil {
		return nil, fmt.Errorf("in the request made from this %s: %w", s.origin.Kind, err)
	}
	f := single(body)
	f.Origin, f.subAgent = s.origin, s.subAgent
	return f, nil
}

// parsed returns an object that was just written, and so is valid, as a value.
func parsed(o *rawjson.Object) rawjson.Value {
	v, _ := rawjson.Parse(o.String())
	return v
}

// turns builds a list of messages in which the user and the model alternate, as
// Anthropic and Gemini require.
type turns []turn

// turn is one message. Its blocks are JSON objects.
type turn struct {
	role string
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

// list returns the turns as a JSON array, with each one's blocks under key. It
// leaves out a closing reply, and counts it in o.
func (t turns) list(key string, o *Origin) (string, error) {
	if n := len(t); n > 0 && t[n-1].role != userRole {
		t = t[:n-1]
		o.leftOut[closingReply]++
	}
	if len(t) == 0 {
		return "", errNoMessages
	}
	messages := make([]string, len(t))
	for i, m := range t {
		messages[i] = rawjson.New().SetText("role", m.role).Set(key, rawjson.List(slices.Concat(m.results, m.blocks)...)).String()
	}
	return rawjson.List(messages...), nil
}
