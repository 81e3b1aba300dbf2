package summarize

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// api holds all that differs from one provider to another.
type api struct {
	// service is the address of the provider's own server, if it has just one.
	service string
	// version is the path of the API on that server. versioned says that it is also added after
	// a base URL that has a path. By OpenAI's convention such a URL is complete already.
	version   string
	versioned bool
	// path returns the rest of the path, escaped.
	path func(model string) string
	// keyHeader is the header field that carries the key, after keyPrefix.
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
	winnow.Ollama:          ollama,
	winnow.BedrockConverse: bedrock,
}

// prompt is a request before it is put in a provider's form. It has no temperature, because
// reasoning models refuse one.
type prompt struct {
	model, system, user string
	// limit is the most tokens of output, including any thinking. limitName is the name that
	// it has in Chat Completions.
	limit     int
	limitName string
	// window is the model's context window in tokens, or 0 if it is not known.
	window int
	// uncached asks OpenAI not to cache the prompt, which will never be read again.
	uncached bool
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

// read decodes the body of a successful response to p. A gateway may report a failure there,
// because it sent the status before the model began.
func read(provider winnow.Provider, p prompt, body []byte) (winnow.Summary, error) {
	if message := errorMember(body); message != "" {
		return winnow.Summary{}, fmt.Errorf("the server reports an error: %s", message)
	}
	s, err := apis[provider].reply(body)
	usage, _ := wire.ParseUsage(provider, body) // No usage shows no cut.
	if err := cmp.Or(err, checkPrompt(p, usage)); err != nil {
		return winnow.Summary{}, err
	}
	s.CutOff, s.Usage = s.CutOff || replyWasCut(p, usage), usage
	return s, nil
}

var errNoReply = errors.New("the response holds no reply")

func malformed(err error) error { return fmt.Errorf("the response is malformed: %w", err) }

func refused(why string) error { return fmt.Errorf("the model refused: %s", why) }

func stopped(reason string) error { return fmt.Errorf("the model was stopped: %s", reason) }

// Open models think aloud between tags, and not every server takes that out of the reply. A tag
// in the middle of a line is left alone, since the model is more likely to be writing about it.
var (
	thought = regexp.MustCompile(`(?ms)^[ \t]*<think(?:ing)?>.*?(</think(?:ing)?>|\z)`)
	// thoughtEnd matches a closing tag. The reply has no opening tag if the chat template wrote it.
	thoughtEnd = regexp.MustCompile(`(?m)^</think>|</think>\r?$`)
)

// dropThinking removes the thinking from a summary. Thinking that never ends means that the
// reply was cut off.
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
