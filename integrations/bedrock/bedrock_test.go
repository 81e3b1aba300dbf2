package bedrock_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/bedrock"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/transport"
)

const (
	secret = "not-a-real-secret"
	// The model is an ARN, because escaping its path is a part of the signature.
	model  = "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-5-v1:0"
	window = 16_000
)

// rig is a client with Winnow in it, in front of a loopback server that verifies signatures.
type rig struct {
	client *bedrockruntime.Client

	mu     sync.Mutex
	events map[transport.Kind][]transport.Event
}

func newRig(t *testing.T, opts transport.Options, handler http.Handler) *rig {
	r := &rig{events: map[transport.Kind][]transport.Event{}}
	server := httptest.NewServer(testkit.Signed(secret, handler))
	t.Cleanup(server.Close)
	opts.OnEvent = func(e transport.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events[e.Kind] = append(r.events[e.Kind], e)
	}
	compactor, err := transport.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, compactor.Close()) })
	r.client = bedrockruntime.NewFromConfig(aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(), Credentials: credentials(secret),
		Retryer: func() aws.Retryer { return retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond) },
	}, bedrock.Compact(compactor))
	return r
}

func credentials(secret string) aws.CredentialsProviderFunc {
	return func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "TEST", SecretAccessKey: secret, SessionToken: "session"}, nil
	}
}

func (r *rig) eventsOf(kind transport.Kind) []transport.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events[kind]
}

// talk returns a conversation that only a fold can bring within the window.
func talk() *bedrockruntime.ConverseInput {
	say := func(role types.ConversationRole, text string) types.Message {
		return types.Message{Role: role, Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: text}}}
	}
	messages := []types.Message{say("user", "Think aloud.")}
	for i := range 80 {
		messages = append(messages, say("assistant", strings.Repeat(fmt.Sprintf("This is thought %d of many. ", i), 50)), say("user", "Go on."))
	}
	return &bedrockruntime.ConverseInput{ModelId: aws.String(model), Messages: messages}
}

// operations sends talk by each of the four operations, and returns the text of the reply.
var operations = map[string]func(context.Context, *bedrockruntime.Client) (string, error){
	"Converse": func(ctx context.Context, client *bedrockruntime.Client) (string, error) {
		out, err := client.Converse(ctx, talk())
		if err != nil {
			return "", err
		}
		return out.Output.(*types.ConverseOutputMemberMessage).Value.Content[0].(*types.ContentBlockMemberText).Value, nil
	},
	"ConverseStream": func(ctx context.Context, client *bedrockruntime.Client) (text string, err error) {
		out, err := client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{ModelId: aws.String(model), Messages: talk().Messages})
		if err != nil {
			return "", err
		}
		defer out.GetStream().Close()
		for event := range out.GetStream().Events() {
			if delta, ok := event.(*types.ConverseStreamOutputMemberContentBlockDelta); ok {
				text += delta.Value.Delta.(*types.ContentBlockDeltaMemberText).Value
			}
		}
		return text, out.GetStream().Err()
	},
	"InvokeModel": func(ctx context.Context, client *bedrockruntime.Client) (string, error) {
		out, err := client.InvokeModel(ctx, &bedrockruntime.InvokeModelInput{ModelId: aws.String(model), Body: anthropicTalk()})
		if err != nil {
			return "", err
		}
		var reply struct{ Content [1]struct{ Text string } }
		err = json.Unmarshal(out.Body, &reply)
		return reply.Content[0].Text, err
	},
	"InvokeModelWithResponseStream": func(ctx context.Context, client *bedrockruntime.Client) (text string, err error) {
		out, err := client.InvokeModelWithResponseStream(ctx, &bedrockruntime.InvokeModelWithResponseStreamInput{ModelId: aws.String(model), Body: anthropicTalk()})
		if err != nil {
			return "", err
		}
		defer out.GetStream().Close()
		for event := range out.GetStream().Events() {
			var chunk struct{ Delta struct{ Text string } }
			if err := json.Unmarshal(event.(*types.ResponseStreamMemberChunk).Value.Bytes, &chunk); err != nil {
				return "", err
			}
			text += chunk.Delta.Text
		}
		return text, out.GetStream().Err()
	},
}

func anthropicTalk() []byte {
	var messages []string
	for _, m := range talk().Messages {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, m.Role, m.Content[0].(*types.ContentBlockMemberText).Value))
	}
	return []byte(`{"anthropic_version":"bedrock-2023-05-31","max_tokens":100,"messages":[` + strings.Join(messages, ",") + `]}`)
}

func eachOperation(t *testing.T, opts transport.Options, serverWindow int, check func(*testing.T, *rig, testkit.Log)) {
	for name, send := range operations {
		t.Run(name, func(t *testing.T) {
			provider := testkit.NewProvider(testkit.Script{Window: serverWindow})
			r := newRig(t, opts, provider)
			text, err := send(t.Context(), r.client)
			require.NoError(t, err)
			assert.Equal(t, testkit.Summary, text, "that is the stand-in's reply to any request without tools")
			require.Len(t, r.eventsOf(transport.Observed), 1)
			assert.NoError(t, r.eventsOf(transport.Observed)[0].Err)
			check(t, r, provider.Log())
		})
	}
}

func TestACompactedRequestIsSigned(t *testing.T) {
	eachOperation(t, transport.Options{Window: window}, window, func(t *testing.T, r *rig, log testkit.Log) {
		assert.Empty(t, log.Rejections)
		assert.Equal(t, winnow.Compacted, r.eventsOf(transport.Fitted)[0].Report.Decision)
		assert.Equal(t, log.Peak, r.eventsOf(transport.Observed)[0].Usage.Input)
	})
}

func TestARefusedRequestIsMendedAndSignedAgain(t *testing.T) {
	eachOperation(t, transport.Options{Window: 1_000_000}, 2*window, func(t *testing.T, r *rig, log testkit.Log) {
		assert.NotEmpty(t, log.Rejections)
		assert.Len(t, r.eventsOf(transport.Recovered), len(log.Rejections))
	})
}

func TestParallelSummariesAreSignedAndLeaveNothingRunning(t *testing.T) {
	opts := transport.Options{Window: window, SummaryModel: "us.anthropic.claude-haiku-4-5-v1:0"}
	eachOperation(t, opts, window, func(t *testing.T, r *rig, log testkit.Log) {
		assert.Empty(t, log.Rejections)
		assert.Empty(t, r.eventsOf(transport.Fitted)[0].Report.Warnings)
		assert.Greater(t, log.Summaries, 2)
		stacks := make([]byte, 1<<20)
		assert.NotContains(t, string(stacks[:runtime.Stack(stacks, true)]), "bedrock.pause")
	})
}

func TestTheServerRefusesAWrongSignature(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, testkit.NewProvider(testkit.Script{Window: window}))
	_, err := r.client.Converse(t.Context(), talk(), func(o *bedrockruntime.Options) { o.Credentials = credentials("another") })
	assert.ErrorContains(t, err, "InvalidSignatureException")
}

func TestARefusalThatStandsIsTheSDKsOwnError(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, testkit.NewProvider(testkit.Script{Window: 1}))
	_, err := r.client.Converse(t.Context(), talk())
	var refusal *types.ValidationException
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "Input is too long for requested model.", refusal.ErrorMessage())
	assert.Len(t, r.eventsOf(transport.Refused), 1)
}

func TestTheSDKStillRetries(t *testing.T) {
	provider := testkit.NewProvider(testkit.Script{Window: window})
	var attempts atomic.Int32
	r := newRig(t, transport.Options{Window: window}, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch attempts.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			provider.ServeHTTP(w, req)
		}
	}))
	input := talk()
	_, err := r.client.Converse(t.Context(), input)
	require.NoError(t, err)
	assert.EqualValues(t, 3, attempts.Load())
	assert.Equal(t, talk(), input)
}

// Once net/http has sent a body, it drains it to check its length, and drops the connection if that
// fails. If the server answers quickly, the SDK has closed the body by then.
func TestABodyThatTheSDKHasClosedCanStillBeDrained(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, testkit.NewProvider(testkit.Script{Window: window}))
	var body io.Reader
	_, err := r.client.Converse(t.Context(), talk(), func(o *bedrockruntime.Options) {
		client := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(req *http.Request) (*http.Response, error) {
			body = req.Body
			return client.Do(req)
		})
	})
	require.NoError(t, err)
	extra, err := io.Copy(io.Discard, body)
	require.NoError(t, err)
	assert.Zero(t, extra)
}

func TestAnotherVendorsBodyGoesOutUnchanged(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) }))
	out, err := r.client.InvokeModel(t.Context(), &bedrockruntime.InvokeModelInput{ModelId: aws.String("meta.llama4-scout"), Body: anthropicTalk()})
	require.NoError(t, err)
	assert.Equal(t, anthropicTalk(), out.Body)
	assert.Len(t, r.eventsOf(transport.Passed), 1)
}

func TestACallsOptionTakesThePlaceOfTheClients(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, testkit.NewProvider(testkit.Script{Window: window}))
	other, err := transport.New(transport.Options{Window: window})
	require.NoError(t, err)
	_, err = r.client.Converse(t.Context(), talk(), bedrock.Compact(other))
	require.NoError(t, err)
	assert.Empty(t, r.eventsOf(transport.Fitted))

	_, err = r.client.Converse(t.Context(), talk(), bedrock.Compact(nil))
	assert.ErrorContains(t, err, "nil transport")
}

// Programs stub the SDK in their tests with a middleware that answers by itself.
func TestAnAnswerFromAnotherMiddlewareStands(t *testing.T) {
	r := newRig(t, transport.Options{Window: window}, http.NotFoundHandler())
	stub := middleware.FinalizeMiddlewareFunc("stub", func(context.Context, middleware.FinalizeInput, middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		return middleware.FinalizeOutput{Result: &bedrockruntime.ConverseOutput{StopReason: "stubbed"}}, middleware.Metadata{}, nil
	})
	out, err := r.client.Converse(t.Context(), talk(), bedrockruntime.WithAPIOptions(func(s *middleware.Stack) error { return s.Finalize.Add(stub, middleware.After) }))
	require.NoError(t, err)
	assert.EqualValues(t, "stubbed", out.StopReason)
}
