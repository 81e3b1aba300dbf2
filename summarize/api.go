package summarize

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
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
	reply    func(body rawjson.Value) reply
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
