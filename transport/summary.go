package transport

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/summarize"
	"github.com/winnow/winnow/wire"
)

// origin is the request that is being fitted. It is kept in the context of that call and
// nowhere else, so a summary can use only the credentials of the request that it is for.
type origin struct {
	req    *http.Request
	format winnow.Provider
	body   []byte
	// base sends the request, and must send its summaries too.
	base http.RoundTripper
}

type originKey struct{}

// withOrigin returns a context that holds from, unless that is nil.
func withOrigin(ctx context.Context, from *origin) context.Context {
	if from == nil {
		return ctx
	}
	return context.WithValue(ctx, originKey{}, from)
}

// summarize asks [Options.SummaryModel] for a summary, at the endpoint of the request in ctx.
func (t *Transport) summarize(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	from, ok := ctx.Value(originKey{}).(*origin)
	if !ok {
		return winnow.Summary{}, errors.New("transport: SummaryModel can be called only while a request is being sent")
	}
	client := summarize.Client{
		Provider:   from.format,
		Model:      t.opts.SummaryModel,
		Endpoint:   withModel(*from.req.URL, t.opts.SummaryModel).String(),
		Header:     from.req.Header,
		HTTPClient: &http.Client{Transport: sender(from.sendSummary)},
		Window:     from.window(),
	}
	return client.Summarize(ctx, req)
}

// window returns the context window that the request asks for, or 0. A summary must ask for the
// same, or Ollama would load the model again with its small default.
func (o origin) window() int {
	if o.format != winnow.Ollama {
		return 0
	}
	body, err := wire.Decode(o.body, &wire.Options{Format: o.format})
	if err != nil {
		return 0
	}
	return body.Window
}

// sendSummary sends a summary's request the way that the origin goes.
func (o origin) sendSummary(req *http.Request) (*http.Response, error) {
	out := req.Clone(req.Context())
	out.Host = o.req.Host // A gateway may route by this.
	version := cloudVersion(req.URL.Path)
	if version == "" {
		return o.base.RoundTrip(out)
	}
	defer req.Body.Close()
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	body, err := rawjson.Parse(string(data))
	if err != nil {
		return nil, err
	}
	out.Header.Del("Anthropic-Version")
	setBody(out, []byte(body.Edit().Delete("model").SetText("anthropic_version", version).String()))
	return o.base.RoundTrip(out)
}

// cloudVersion returns the version of Anthropic's API that a cloud serves at a path, or "" for
// any other path. The clouds take the version in the body, and the model only in the path.
func cloudVersion(path string) string {
	switch {
	case vertexPath.MatchString(path):
		return "vertex-2023-10-16"
	case invokePath.MatchString(path):
		return "bedrock-2023-05-31"
	}
	return ""
}
