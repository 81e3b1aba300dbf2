package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/httptransport"
	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/genai"

	"github.com/winnow/winnow/transport"
)

func TestAnthropicsSDKSignsASummaryOnBedrock(t *testing.T) {
	t.Parallel()
	provider, j := serve(t, "anthropic-bedrock", true)
	j.middleware = append(j.middleware, newTransport(t, transport.Options{SummaryModel: "us.anthropic.claude-haiku-4-5"}).Middleware)

	answer, err := anthropicOnBedrock(t.Context(), j)
	finished(t, provider.Log(), answer, err)
	assert.Positive(t, provider.Log().Summaries)
}

// vertexRig returns a transport and the address of a server. At the end of the test it checks that
// one request was fitted, and that it came with the token.
func vertexRig(t *testing.T) (*transport.Transport, string) {
	tokens, kinds := make(chan string, 8), make(chan transport.Kind, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(func() {
		server.Close()
		require.Len(t, tokens, 1)
		require.Len(t, kinds, 1)
		assert.Equal(t, "Bearer sesame", <-tokens)
		assert.Equal(t, transport.Fitted, <-kinds)
	})
	return newTransport(t, transport.Options{OnEvent: func(e transport.Event) { kinds <- e.Kind }}), server.URL
}

func TestAnthropicsSDKKeepsItsVertexToken(t *testing.T) {
	compactor, url := vertexRig(t)
	credentials := &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "sesame"})}
	client := anthropic.NewClient(
		option.WithMiddleware(compactor.Middleware),
		vertex.WithCredentials(t.Context(), "us-east5", "project", credentials),
		option.WithBaseURL(url),
	)
	_, err := client.Messages.New(t.Context(), anthropic.MessageNewParams{
		Model: "claude-opus-5-5", MaxTokens: maxOutput, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(task))},
	})
	require.NoError(t, err)
}

type staticToken struct{}

func (staticToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: "sesame"}, nil
}

func TestGooglesSDKKeepsItsVertexToken(t *testing.T) {
	compactor, url := vertexRig(t)
	// ClientConfig.UseDefaultCredentials does this with the credentials that it finds.
	httpClient := compactor.Client()
	credentials := auth.NewCredentials(&auth.CredentialsOptions{
		TokenProvider:          staticToken{},
		UniverseDomainProvider: auth.CredentialsPropertyFunc(func(context.Context) (string, error) { return "googleapis.com", nil }),
	})
	require.NoError(t, httptransport.AddAuthorizationMiddleware(httpClient, credentials))
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: genai.BackendVertexAI, Project: "project", Location: "us-east5",
		HTTPClient: httpClient, HTTPOptions: genai.HTTPOptions{BaseURL: url},
	})
	require.NoError(t, err)
	_, err = client.Models.GenerateContent(t.Context(), "gemini-3-flash", genai.Text(task), nil)
	require.NoError(t, err)
}
