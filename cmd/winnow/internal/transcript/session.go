package transcript

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// session is what a program's own log came to.
type session struct {
	// requests has one in the given format for each conversation.
	requests []request
	format   winnow.Provider
	// models counts the replies that each model wrote, in the conversation that is being read.
	models map[string]int
	// subAgent reports whether the whole log is a sub-agent's.
	subAgent bool
	origin   Origin
}

// request is one conversation of a session.
type request struct {
	title, model, body string
	// messages, if there are any, have yet to be written into the body.
	messages []winnow.Message
	// times has the date of each message, which no body can hold.
	times []time.Time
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

// add ends a conversation, unless it has no messages.
func (s *session) add(r request) {
	if r.model = s.model(); len(r.times) > 0 {
		s.requests = append(s.requests, r)
	}
	clear(s.models)
}

// addMessages is add for converted messages. Head is the rest of their body.
func (s *session) addMessages(title string, head *rawjson.Object, messages []winnow.Message) {
	r := request{title: title, body: head.SetOptional("model", s.model()).Set("messages", "[]").String()}
	for _, m := range messages {
		if len(m.Parts) > 0 {
			r.messages, r.times = append(r.messages, m), append(r.times, m.Time)
		}
	}
	s.add(r)
}

func (s *session) withoutClosingReply(messages []winnow.Message) []winnow.Message {
	if n := len(messages); n > 0 && messages[n-1].Role == winnow.RoleAssistant {
		s.origin.leftOut[closingReply]++
		return messages[:n-1]
	}
	return messages
}

// decode returns the request as a body, with the dates of its messages.
func (r request) decode(format winnow.Provider) (*wire.Body, error) {
	body, err := wire.Decode([]byte(r.body+"\n"), &wire.Options{Format: format, Model: r.model})
	if err == nil && r.messages != nil {
		var raw []byte
		if raw, err = body.Encode(r.messages); err == nil {
			body, err = body.Next(raw)
		}
	}
	if err == nil && len(body.Prompt.Messages) == len(r.times) {
		for i, at := range r.times {
			body.Prompt.Messages[i].Time = at
		}
	}
	return body, err
}

// The things that logs lack.
const (
	systemPrompt = "the system prompt"
	toolSchemas  = "tool schemas"
)

var errNoMessages = errors.New("the session holds no message that was sent to a model")

// readSession returns the session in a log, or nil if the records are not a program's own.
func readSession(log []record) *session {
	for _, program := range []struct {
		wrote func(rawjson.Value) bool
		read  func([]record) *session
	}{
		{isClaudeCode, readClaudeCode}, {isCodex, readCodex}, {isGeminiCLI, readGeminiCLI},
		{isPi, readPi}, {isOpencode, readOpencode}, {isChatGPT, readChatGPT}, {isLangChain, readLangChain},
	} {
		if slices.ContainsFunc(log, func(r record) bool { return program.wrote(r.Value) }) {
			return program.read(log)
		}
	}
	return nil
}

// sessionFile reads a session log. It returns nil if the log is not one.
func sessionFile(log []record, given winnow.Provider) (*File, error) {
	s := readSession(log)
	switch {
	case s == nil:
		return nil, nil
	case len(s.requests) == 0:
		return nil, errNoMessages
	case given != "" && given != s.format:
		return nil, fmt.Errorf("this %s is read as %s, and not as %s", s.origin.Kind, s.format, given)
	}
	f := &File{Origin: s.origin, subAgent: s.subAgent, join: func(bodies [][]byte) []byte { return slices.Concat(bodies...) }}
	for i, r := range s.requests {
		body, err := r.decode(s.format)
		if err != nil {
			return nil, fmt.Errorf("in the request made from this %s: %w", s.origin.Kind, err)
		}
		// A slash in the title would make the label pass for a path.
		label := fmt.Sprintf("#%d %s", i+1, plaintext.Line(strings.ReplaceAll(plaintext.Secrets{}.Hide(r.title), "/", " "), 60))
		f.Conversations = append(f.Conversations, Conversation{strings.TrimSpace(label), body})
	}
	return f, nil
}

// parsed returns an object that was just written, and so is valid, as a value.
func parsed(o *rawjson.Object) rawjson.Value {
	v, _ := rawjson.Parse(o.String())
	return v
}
