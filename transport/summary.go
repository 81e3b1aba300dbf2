package transport

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

// origin is the request that is being fitted. It travels in that call's context
// and nowhere else, so a summary can only use the credentials of the request
// that it is for.
type origin struct {
	req    *http.Request
	format winnow.Provider
}

type originKey struct{}

// summarize asks [Options.SummaryModel], through the request in ctx.
func (t *Transport) summarize(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	from, ok := ctx.Value(originKey{}).(origin)
	if !ok {
		return winnow.Summary{}, errors.New("transport: SummaryModel can be called only while a request is being sent")
	}
	client := summarize.Client{
		Provider:   from.format,
		Model:      t.opts.SummaryModel,
		Endpoint:   withModel(*from.req.URL, t.opts.SummaryModel).String(),
		Header:     from.req.Header,
		HTTPClient: &http.Client{Transport: sideRoad{t.opts.Base, from.req.Host}},
	}
	return client.Summarize(ctx, req)
}

// sideRoad sends a summary's request the way that its origin goes.
type sideRoad struct {
	base http.RoundTripper
	// host is the origin's Host header, which a gateway may route by.
	host string
}

func (s sideRoad) RoundTrip(req *http.Request) (*http.Response, error) {
	out := req.Clone(req.Context())
	out.Host = s.host
	if !vertexPath.MatchString(req.URL.Path) {
		return s.base.RoundTrip(out)
	}
	// Vertex AI takes Anthropic's version in the body, and the model only in the path.
	defer req.Body.Close()
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	delete(fields, "model")
	fields["anthropic_version"] = json.RawMessage(`"vertex-2023-10-16"`)
	if data, err = json.Marshal(fields); err != nil {
		return nil, err
	}
	setBody(out, data)
	return s.base.RoundTrip(out)
}
