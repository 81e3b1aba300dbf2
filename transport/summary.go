package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/summarize"
)

// origin is the request that is being fitted. Only that call has it, so a summary can use only the
// credentials of the request that it is for.
type origin struct {
	req *http.Request
	// base sends the request, and must send its summaries too.
	base http.RoundTripper
}

// summarizers returns the models for a call. [Options.SummaryModel] is among them if the call has an origin.
func (c *Call) summarizers(from *origin) *winnow.Summarizers {
	t := c.transport
	models := t.opts.Conversation.Summarizers
	// The routes of a server's own compaction and of Gemini's sign-in take no plain request for a summary.
	if from == nil || t.opts.SummaryModel == "" || c.compacts || strings.Contains(from.req.URL.Path, "/v1internal:") {
		return &models
	}
	client := summarize.Client{
		Provider:   c.Event.Format,
		Model:      t.opts.SummaryModel,
		Endpoint:   withModel(*from.req.URL, t.opts.SummaryModel).String(),
		Header:     from.req.Header,
		HTTPClient: &http.Client{Transport: sender(from.sendSummary)},
		// Unless a summary asks for the request's window, Ollama loads the model again with its small default.
		Window: c.request.Body.Window,
	}
	if client.Model != SameModel && client.Model != c.Event.Model {
		listed, _ := provider.ModelAt(client.Provider, from.req.URL.Hostname(), client.Model)
		window := cmp.Or(t.summaryWindow, listed.Input)
		models.Window, models.Cheap = cmp.Or(models.Window, min(window, cmp.Or(c.window, c.limits.Window, window))), client
		return &models
	}
	endpoint := *from.req.URL
	endpoint.Path, endpoint.RawPath = unstreamed.Replace(endpoint.Path), unstreamed.Replace(endpoint.RawPath)
	client.Model, client.Endpoint, client.Encode = c.Event.Model, endpoint.String(), c.encodeSummary
	models.Own, models.Cheap = client, client
	return &models
}

// SameModel is the [Options.SummaryModel] that stands for whichever model a request names.
const SameModel = "same"

// encodeSummary returns the request's body with other messages, the last of which asks for a summary.
func (c *Call) encodeSummary(messages []winnow.Message) ([]byte, error) {
	// A provider reads its cache only up to a mark, and a harness marks the newest message. That message is
	// left empty, so it is not written and its mark moves to the one before.
	own := c.request.Body.Prompt.Messages
	newest := own[len(own)-1]
	newest.Parts = nil
	return c.encode(nil, slices.Insert(messages, len(messages)-1, newest), c.lease.Conversation.Current().Commits > 0)
}

// noEndpoint stands for [Options.SummaryModel] when the harness calls a conversation itself.
func noEndpoint(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
	return winnow.Summary{}, errors.New("transport: SummaryModel can be called only while a request is being sent")
}

// sendSummary sends a summary's request the way that the origin goes.
func (o origin) sendSummary(req *http.Request) (*http.Response, error) {
	out := req.Clone(req.Context())
	out.Header.Del("Content-Encoding")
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
	return o.base.RoundTrip(withBody(out, []byte(body.Edit().Delete("model").SetText("anthropic_version", version).String())))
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
