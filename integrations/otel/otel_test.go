package otel_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/otel"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/transport"
)

// secret is in every message, tool name and path, and must reach no exporter.
const secret = "swordfish"

const window = 8000

// backend is an SDK that exports to memory.
type backend struct {
	otel.Options
	spans  *tracetest.InMemoryExporter
	reader *sdkmetric.ManualReader
}

func newBackend() *backend {
	b := &backend{spans: tracetest.NewInMemoryExporter(), reader: sdkmetric.NewManualReader()}
	b.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSyncer(b.spans))
	b.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(b.reader))
	return b
}

// request returns a context with a span that is never ended, and so is not exported.
func (b *backend) request(t *testing.T) context.Context {
	ctx, _ := b.TracerProvider.Tracer("test").Start(t.Context(), "request")
	return ctx
}

// metrics returns the sum of each series, by name and attributes. It also checks that nothing exported has the secret.
func (b *backend) metrics(t *testing.T) map[string]float64 {
	t.Helper()
	var data metricdata.ResourceMetrics
	require.NoError(t, b.reader.Collect(t.Context(), &data))
	everything, err := json.Marshal([]any{b.spans.GetSpans(), data})
	require.NoError(t, err)
	assert.NotContains(t, string(everything), secret)

	sums := map[string]float64{}
	series := func(name string, set attribute.Set) string {
		return name + "{" + set.Encoded(attribute.DefaultEncoder()) + "}"
	}
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					sums[series(m.Name, point.Attributes)] = float64(point.Value)
				}
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					sums[series(m.Name, point.Attributes)] = point.Sum
				}
			}
		}
	}
	return sums
}

func attributesOf(span tracetest.SpanStub) map[string]any {
	all := map[string]any{}
	for _, a := range span.Attributes {
		all[string(a.Key)] = a.Value.AsInterface()
	}
	return all
}

func prose(step int) string {
	return strings.Repeat(fmt.Sprintf("In step %d the %s was looked into. ", step, secret), 20)
}

func history(steps int) winnow.Prompt {
	messages := []winnow.Message{winnow.User("Find the " + secret)}
	for i := range steps {
		id := fmt.Sprint("call", i)
		call := winnow.Call(id, "read_"+secret, fmt.Sprintf(`{"path":"%s%d.go"}`, secret, i))
		messages = append(messages, winnow.Assistant(prose(i), call), winnow.ToolResult(id, prose(i)))
	}
	return winnow.Prompt{Messages: messages}
}

// compact makes a conversation wait once and then compact once, with a summarizer that takes three seconds.
func compact(ctx context.Context, t *testing.T, opts *winnow.Options, failure error) winnow.Report {
	t.Helper()
	opts.Summarizers.Main = winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
		time.Sleep(3 * time.Second)
		return winnow.Summary{Text: "The agent has read many files in its search for the " + secret + ", and has not found it yet."}, failure
	})
	conv, err := winnow.New(window, strategies.Staged{}, opts)
	require.NoError(t, err)
	defer conv.Close()
	_, err = conv.Fit(ctx, history(1))
	require.NoError(t, err)
	res, err := conv.Compact(ctx, history(30), "")
	require.NoError(t, err)
	require.Equal(t, winnow.Compacted, res.Report.Decision)
	return res.Report
}

func TestACompactionIsASpanUnderTheRequestAndAddsToTheMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend()
		ctx, start := b.request(t), time.Now()
		report := compact(ctx, t, otel.Conversation(&winnow.Options{ID: "ticket-42"}, &b.Options), nil)
		require.Positive(t, report.Summaries.Output)

		spans := b.spans.GetSpans()
		require.Len(t, spans, 1)
		span := spans[0]
		assert.Equal(t, "compact", span.Name)
		assert.Equal(t, trace.SpanContextFromContext(ctx), span.Parent)
		assert.WithinDuration(t, start, span.StartTime, 0)
		assert.WithinDuration(t, time.Now(), span.EndTime, 0)

		attributes := attributesOf(span)
		assert.Contains(t, attributes["winnow.compaction.stages"], report.Stages[0].String())
		delete(attributes, "winnow.compaction.stages")
		assert.Equal(t, map[string]any{
			"gen_ai.operation.name":           "compact",
			"gen_ai.conversation.id":          "ticket-42",
			"winnow.compaction.summarized":    true,
			"winnow.compaction.last_resort":   false,
			"winnow.compaction.tokens_before": int64(report.Before),
			"winnow.compaction.tokens_after":  int64(report.After),
			"gen_ai.conversation.compacted":   true,
			"winnow.compaction.window":        int64(window),
			"winnow.compaction.removed_parts": int64(len(report.Removed)),
			"winnow.summary.calls":            int64(report.Summaries.Calls),
			"winnow.summary.input_tokens":     int64(report.Summaries.Input),
			"winnow.summary.output_tokens":    int64(report.Summaries.Output),
			"winnow.warnings":                 int64(0),
		}, attributes)

		assert.Equal(t, map[string]float64{
			"winnow.compaction.duration{winnow.compaction.last_resort=false,winnow.compaction.summarized=true}": time.Since(start).Seconds(),

			"winnow.compaction.freed{}":                       float64(report.Before - report.After),
			"winnow.summary.calls{}":                          float64(report.Summaries.Calls),
			"winnow.summary.tokens{gen_ai.token.type=input}":  float64(report.Summaries.Input),
			"winnow.summary.tokens{gen_ai.token.type=output}": float64(report.Summaries.Output),
		}, b.metrics(t))
	})
}

func TestAWarningThatQuotesAMessageIsOnlyCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend()
		report := compact(t.Context(), t, otel.Conversation(nil, &b.Options), errors.New("cannot summarise "+secret))
		require.ErrorContains(t, errors.Join(report.Warnings...), secret)
		assert.EqualValues(t, len(report.Warnings), b.metrics(t)["winnow.warnings{}"])
		attributes := attributesOf(b.spans.GetSpans()[0])
		assert.EqualValues(t, len(report.Warnings), attributes["winnow.warnings"])
		assert.NotContains(t, attributes, "gen_ai.conversation.id")
	})
}

func TestTheCallersHookStillRunsAndItsOptionsAreNotChanged(t *testing.T) {
	b, calls := newBackend(), 0
	base := &winnow.Options{AfterCompact: func(context.Context, winnow.Report) { calls++ }}
	report := winnow.Report{Decision: winnow.Compacted}
	otel.Conversation(base, &b.Options).AfterCompact(t.Context(), report)
	base.AfterCompact(t.Context(), report)
	assert.Equal(t, 2, calls)
	assert.Len(t, b.spans.GetSpans(), 1)
}

func TestWithNoOptionsTheGlobalProvidersAreUsed(t *testing.T) {
	b := newBackend()
	global.SetTracerProvider(b.TracerProvider)
	global.SetMeterProvider(b.MeterProvider)
	otel.Conversation(nil, nil).AfterCompact(t.Context(), winnow.Report{Decision: winnow.Compacted, Before: 10, After: 3})
	assert.Len(t, b.spans.GetSpans(), 1)
	assert.EqualValues(t, 7, b.metrics(t)["winnow.compaction.freed{}"])
}

func TestAnEventCountsWhateverItsContext(t *testing.T) {
	b := newBackend()
	onEvent := otel.Transport(transport.Options{}, &b.Options).OnEvent
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	onEvent(transport.Event{Kind: transport.Passed, Context: ended, Err: errors.New(secret)})
	onEvent(transport.Event{Kind: transport.Passed})
	assert.Equal(t, map[string]float64{"winnow.transport.events{winnow.event.kind=passed}": 2}, b.metrics(t))
	assert.Empty(t, b.spans.GetSpans())
}

func chatBody(t *testing.T, steps int) io.Reader {
	messages := []map[string]string{{"role": "user", "content": "Find the " + secret}}
	for i := range steps {
		messages = append(messages, map[string]string{"role": "assistant", "content": prose(i)}, map[string]string{"role": "user", "content": "Go on."})
	}
	body, err := json.Marshal(map[string]any{"model": "gpt-4o", "messages": messages})
	require.NoError(t, err)
	return bytes.NewReader(body)
}

func TestTheTransportRecordsEachCompactionOnceUnderItsOwnRequest(t *testing.T) {
	var refuse atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if refuse.Swap(false) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":{"code":"context_length_exceeded","message":"This model's maximum context length is 4000 tokens. However, your messages resulted in 5000 tokens. %s"}}`, secret)
			return
		}
		fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}]}`)
	}))
	defer provider.Close()

	b := newBackend()
	var seen atomic.Int64
	compactor, err := transport.New(otel.Transport(transport.Options{Window: window, OnEvent: func(transport.Event) { seen.Add(1) }}, &b.Options))
	require.NoError(t, err)
	defer compactor.Close()
	send := func(id string, steps int) trace.SpanContext {
		ctx := transport.WithID(b.request(t), id)
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, provider.URL+"/v1/chat/completions", chatBody(t, steps))
		require.NoError(t, err)
		res, err := compactor.Client().Do(req)
		require.NoError(t, err)
		defer res.Body.Close()
		_, err = io.Copy(io.Discard, res.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, res.StatusCode)
		return trace.SpanContextFromContext(ctx)
	}
	send("long", 1)
	overflowed := send("long", 60)
	send("long", 61)
	refuse.Store(true)
	refused := send("refused", 22)

	spans := b.spans.GetSpans()
	require.Len(t, spans, 2)
	assert.Equal(t, overflowed, spans[0].Parent)
	assert.Equal(t, refused, spans[1].Parent)
	assert.Subset(t, attributesOf(spans[0]), map[string]any{
		"gen_ai.conversation.id": "long", "gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4o",
	})
	const events = "winnow.transport.events{gen_ai.provider.name=openai,gen_ai.request.model=gpt-4o,winnow.event.kind="
	assert.Subset(t, b.metrics(t), map[string]float64{events + "fitted}": 4, events + "recovered}": 1})
	assert.EqualValues(t, 5, seen.Load())
}
