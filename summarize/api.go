package summarize

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
)

// api is all that differs from one provider to another.
type api struct {
	service string // the provider's own server
	version string // the path of the API on a bare server
	// versioned says that the version follows any prefix. By OpenAI's convention a
	// base URL with a path is complete, and by the others' it is not.
	versioned bool
	path      func(model string) string
	// keyHeader carries the key, after keyPrefix.
	keyHeader, keyPrefix string
	// defaults are header fields that the caller may override.
	defaults map[string]string
	request  func(prompt) object
	reply    func(body []byte) (winnow.Summary, error)
}

var apis = map[winnow.Provider]api{
	winnow.OpenAIChat:      chat,
	winnow.OpenAIResponses: responses,
	winnow.Anthropic:       anthropic,
	winnow.Gemini:          gemini,
}

// prompt is a request before it takes a provider's form. It sets no temperature,
// which reasoning models refuse.
type prompt struct {
	model, system, user string
	limit               int    // output tokens, thinking included
	limitName           string // for Chat Completions, which has two
}

// object is a JSON object under construction.
type object map[string]any

// with sets a member, unless the value is empty.
func (o object) with(name, value string) object {
	if value != "" {
		o[name] = value
	}
	return o
}

// read decodes the body of a successful response. Gateways report some failures
// there, having sent the status before the model began.
func read(api api, body []byte) (winnow.Summary, error) {
	if message := errorMember(body); message != "" {
		return winnow.Summary{}, fmt.Errorf("the server reports an error: %s", message)
	}
	return api.reply(body)
}

var errNoReply = errors.New("the response holds no reply")

func malformed(err error) error { return fmt.Errorf("the response is malformed: %w", err) }

func refused(why string) error { return fmt.Errorf("the model refused: %s", why) }

func stopped(reason string) error { return fmt.Errorf("the model was stopped: %s", reason) }

// Open models think aloud between tags, unless the server parses that out. A tag
// within a line is more likely being written about, and stays.
var (
	thought = regexp.MustCompile(`(?ms)^[ \t]*<think(?:ing)?>.*?(</think(?:ing)?>|\z)`)
	// thoughtEnd is all that shows when the chat template opened the tag.
	thoughtEnd = regexp.MustCompile(`(?m)^</think>|</think>\r?$`)
)

func dropThinking(s winnow.Summary) winnow.Summary {
	if end := thoughtEnd.FindStringIndex(s.Text); end != nil && !strings.Contains(s.Text[:end[0]], "<think>") {
		s.Text = s.Text[end[1]:]
	}
	s.Text = strings.TrimSpace(thought.ReplaceAllStringFunc(s.Text, func(text string) string {
		s.CutOff = s.CutOff || thought.FindStringSubmatch(text)[1] == ""
		return ""
	}))
	return s
}
