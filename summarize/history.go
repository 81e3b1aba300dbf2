package summarize

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// limitPaths are the places in which the APIs have the limit on output.
var limitPaths = [][]string{
	{oldLimitName}, {newLimitName}, {"max_output_tokens"},
	{"generationConfig", "maxOutputTokens"}, {"inferenceConfig", "maxTokens"}, {"options", "num_predict"},
}

// continueHistory sends the conversation's own request with one more message. It changes nothing that the
// provider's cache depends on, so the tools are still offered.
func (c Client) continueHistory(ctx context.Context, api api, endpoint *url.URL, req winnow.SummaryRequest) (winnow.Summary, error) {
	if c.Encode == nil {
		return winnow.Summary{}, errors.New("a client without Encode cannot continue a history")
	}
	data, err := c.Encode(append(slices.Clip(req.History), winnow.User(req.User)))
	if err != nil {
		return winnow.Summary{}, err
	}
	body, err := rawjson.Parse(string(data))
	if err != nil {
		return winnow.Summary{}, err
	}
	edited := body.Edit().Delete("stream", "stream_options")
	if c.Provider == winnow.Ollama {
		edited.Set("stream", "false")
	}
	for _, path := range limitPaths {
		raise(body, edited, path, req.MaxTokens)
	}
	reply, err := c.poster(api, endpoint).post(ctx, []byte(edited.String()))
	if err != nil {
		return winnow.Summary{}, err
	}
	return read(c.Provider, prompt{model: c.Model, limit: -1, window: c.Window}, reply)
}

// raise sets the limit at a path of v in edited, which is a copy of v, if it is there and is too low.
func raise(v rawjson.Value, edited *rawjson.Object, path []string, least int) {
	inner := v.Get(path[0])
	if len(path) > 1 && inner.IsObject() {
		nested := inner.Edit()
		raise(inner, nested, path[1:], least)
		edited.Set(path[0], nested.String())
	} else if limit, err := strconv.Atoi(inner.Raw()); err == nil && limit > 0 && limit < least {
		edited.Set(path[0], strconv.Itoa(least))
	}
}
