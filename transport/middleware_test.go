package transport_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

func TestAsAMiddlewareItSendsEverythingThroughNext(t *testing.T) {
	unused := roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("Base was used") })
	r := newRig(t, transport.Options{Window: summaryWindow, SummaryModel: "arn:aws:bedrock:r:1:inference-profile/small", Base: unused}, summarizer)
	sign := func(req *http.Request) (*http.Response, error) {
		req.Header.Set("Authorization", "AWS4-HMAC-SHA256 signed")
		return http.DefaultTransport.RoundTrip(req)
	}
	for _, path := range []string{"/model/big/count-tokens", "/model/big/invoke", "/model/big/converse"} {
		resp, err := r.Middleware(r.request(t.Context(), path, talk(t, winnow.BedrockConverse)), sign)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
	}
	assert.Equal(t, "/model/arn:aws:bedrock:r:1:inference-profile%2Fsmall/converse", r.requests()[2].RequestURI)
	assert.Contains(t, r.last().body, testkit.Summary)
	for _, sent := range r.requests() {
		assert.NotEmpty(t, sent.Header.Get("Authorization"))
	}
}
