package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

const (
	window = 16_000
	task   = "Survey every file under internal/, and change none of them."
	secret = "not-a-real-secret"
)

// overflowSteps is enough to overflow the window in any format.
const overflowSteps = 75

var steps = testkit.SoakSize(overflowSteps+5, 300)

func TestMain(m *testing.M) {
	// With this set, Anthropic's SDK would send a real token, and sign nothing.
	_ = os.Unsetenv("AWS_BEARER_TOKEN_BEDROCK")
	m.Run()
}

// clients gives each example a model, and the words of its provider's overflow error.
var clients = map[string]struct{ model, overflow string }{
	"openai-chat":       {"gpt-5", "maximum context length is 16000 tokens"},
	"openai-responses":  {"gpt-5", "Your input exceeds the context window"},
	"anthropic":         {"claude-opus-5-5", "exceed context limit|prompt is too long"},
	"gemini":            {"gemini-3-flash", "exceeds the maximum number of tokens allowed"},
	"ollama":            {"qwen3:8b", "the input length exceeds the context length"},
	"bedrock":           {"us.anthropic.claude-opus-5-5-v1:0", "Input is too long"},
	"anthropic-bedrock": {"us.anthropic.claude-opus-5-5-v1:0", "exceed context limit|prompt is too long"},
	"fantasy":           {"claude-opus-5-5", "exceed context limit|prompt is too long"},
	"eino":              {"gpt-5", "maximum context length is 16000 tokens"},
}

// serve starts a provider on loopback, and returns a job for it with no Winnow in it.
func serve(t *testing.T, name string, stream bool) (*testkit.Provider, job) {
	provider := testkit.NewProvider(testkit.Script{Window: window, Steps: steps, System: system, Task: task})
	var handler http.Handler = provider
	if strings.HasSuffix(name, "bedrock") {
		handler = testkit.Signed(secret, provider)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return provider, job{
		url: server.URL, key: "test", model: clients[name].model, task: task,
		stream: stream, readFile: testkit.ReadFile, client: server.Client(), window: window,
		aws: aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("TEST", secret, "")},
	}
}

func eachClient(t *testing.T, test func(t *testing.T, name string, stream bool)) {
	for name := range examples {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				t.Parallel()
				test(t, name, stream)
			})
		}
	}
}

// finished checks that the loop ran to its end unrefused, on a prefix that seldom changed.
func finished(t *testing.T, log testkit.Log, answer string, err error) {
	t.Helper()
	for _, r := range log.Rejections {
		t.Errorf("refused after step %d: %s\n%.300s", r.Step, r.Message, r.Body)
	}
	t.Logf("%d rewrites, largest prompt %d tokens", log.Rewrites, log.Peak)
	require.NoError(t, err)
	assert.Equal(t, testkit.Done, answer)
	assert.Equal(t, steps+1, log.Replies)
	assert.Less(t, log.Rewrites, steps/8, "a request should extend the last, but at a compaction")
}

func TestLongLoopIsNeverRefused(t *testing.T) {
	eachClient(t, func(t *testing.T, name string, stream bool) {
		provider, j := serve(t, name, stream)
		answer, err := examples[name].run(t.Context(), window, j)
		log := provider.Log()
		finished(t, log, answer, err)
		if name != "openai-chat" && name != "eino" && name != "ollama" { // Those formats sign nothing.
			assert.Greater(t, log.Signed, steps*3/4, "reasoning should go back, but just after a compaction")
		}
		if name == "anthropic" || strings.HasSuffix(name, "bedrock") {
			assert.Equal(t, log.Replies, log.Marked, "the newest cache mark should go out at every call")
		}
	})
}

func TestLongLoopOverflowsWithoutWinnow(t *testing.T) {
	eachClient(t, func(t *testing.T, name string, stream bool) {
		provider, j := serve(t, name, stream)
		_, err := examples[name].loop(t.Context(), j)
		require.Error(t, err)
		log := provider.Log()
		require.Len(t, log.Rejections, 1)
		assert.Regexp(t, clients[name].overflow, log.Rejections[0].Message)
		assert.Less(t, log.Replies, overflowSteps)
		t.Logf("refused after step %d", log.Replies)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newTransport(t *testing.T, opts transport.Options) *transport.Transport {
	opts.Window = window
	compactor, err := transport.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { compactor.Close() })
	return compactor
}

func TestLoopWithSummariesFromTheSameEndpoint(t *testing.T) {
	t.Parallel()
	provider, j := serve(t, "openai-responses", true)
	j.client = newTransport(t, transport.Options{SummaryModel: "gpt-5-mini"}).Client()

	answer, err := openAIResponses(t.Context(), j)
	finished(t, provider.Log(), answer, err)
	assert.Positive(t, provider.Log().Summaries)
}

func TestLoopLearnsASmallerWindowFromOneRefusal(t *testing.T) {
	for _, name := range []string{"gemini", "eino"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider, j := serve(t, name, true)
			answer, err := examples[name].run(t.Context(), 2*window, j)
			require.NoError(t, err)
			assert.Equal(t, testkit.Done, answer)
			require.Len(t, provider.Log().Rejections, 1)
			assert.Regexp(t, clients[name].overflow, provider.Log().Rejections[0].Message)
		})
	}
}

// An older Claude model refuses a turn that has lost its thinking.
func TestLoopWithManualThinking(t *testing.T) {
	t.Parallel()
	provider, j := serve(t, "anthropic", false)
	compactor := newTransport(t, transport.Options{})
	j.model = "claude-sonnet-4-5"
	j.client = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		defer r.Body.Close()
		body, err := io.ReadAll(r.Body)
		require.NoError(t, err)
		before, after, found := bytes.Cut(body, []byte(`"type":"adaptive"`))
		require.True(t, found)
		manual, err := http.NewRequestWithContext(r.Context(), r.Method, r.URL.String(),
			bytes.NewReader(slices.Concat(before, []byte(`"type":"enabled","budget_tokens":1024`), after)))
		require.NoError(t, err)
		manual.Header = r.Header
		return compactor.RoundTrip(manual)
	})}

	answer, err := anthropicMessages(t.Context(), j)
	finished(t, provider.Log(), answer, err)
}

// A new transport meets a history far over the window, whose thinking is bound
// to compactions that it knows nothing of. Its own first compaction strips that
// thinking, so the provider has nothing to refuse.
func TestLoopOutlivesTheTransportsState(t *testing.T) {
	t.Parallel()
	provider, j := serve(t, "anthropic", true)
	first, second := newTransport(t, transport.Options{}), newTransport(t, transport.Options{})
	j.client = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		if provider.Log().Replies < steps/2 {
			return first.RoundTrip(r)
		}
		return second.RoundTrip(r)
	})}

	answer, err := anthropicMessages(t.Context(), j)
	finished(t, provider.Log(), answer, err)
}
