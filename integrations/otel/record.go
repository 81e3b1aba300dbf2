package otel

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0" // Later versions do not have the names for generative AI.
	"go.opentelemetry.io/otel/trace"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

const (
	scope = "github.com/winnow/winnow/integrations/otel"
	// operation names the span. The conventions define no operation for a compaction.
	operation = "compact"
)

// providers maps each format to the provider whose API it is. That is what the conventions ask for,
// even if another company serves the API. They have no name for Ollama.
var providers = map[winnow.Provider]attribute.KeyValue{
	winnow.OpenAIChat:      semconv.GenAIProviderNameOpenAI,
	winnow.OpenAIResponses: semconv.GenAIProviderNameOpenAI,
	winnow.Anthropic:       semconv.GenAIProviderNameAnthropic,
	winnow.Gemini:          semconv.GenAIProviderNameGCPGenAI,
	winnow.BedrockConverse: semconv.GenAIProviderNameAWSBedrock,
	winnow.Ollama:          semconv.GenAIProviderNameKey.String("ollama"),
}

// recorder turns reports and events into spans and metrics.
//
// A summarizer's tokens are not recorded as gen_ai.usage.* or gen_ai.client.token.usage. They are only
// estimates, they are often for another model than the request's, and a program that instruments its
// model client would count them twice.
type recorder struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram

	freed, summaryCalls, summaryTokens, warnings, events metric.Int64Counter
}

func newRecorder(opts *Options) *recorder {
	tracers, meters := otel.GetTracerProvider(), otel.GetMeterProvider()
	if opts != nil && opts.TracerProvider != nil {
		tracers = opts.TracerProvider
	}
	if opts != nil && opts.MeterProvider != nil {
		meters = opts.MeterProvider
	}
	meter := meters.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))

	// The default buckets are meant for milliseconds. These go from a quick compaction by rule to a
	// summary that times out.
	duration, failures := meter.Float64Histogram("winnow.compaction.duration", metric.WithUnit("s"),
		metric.WithDescription("The time taken by calls that compacted."),
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120))
	counter := func(name, unit, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		failures = errors.Join(failures, err)
		return c
	}
	r := &recorder{
		tracer:        tracers.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		duration:      duration,
		freed:         counter("winnow.compaction.freed", "{token}", "The tokens by which compactions made requests smaller."),
		summaryCalls:  counter("winnow.summary.calls", "{call}", "The calls of summarizers, including those that failed."),
		summaryTokens: counter("winnow.summary.tokens", "{token}", "The estimated tokens in summarizers' prompts and replies."),
		warnings:      counter("winnow.warnings", "{warning}", "The failures that requests survived."),
		events:        counter("winnow.transport.events", "{event}", "The events of model requests, by kind."),
	}
	if failures != nil {
		otel.Handle(failures) // The SDK returns a usable instrument along with its error.
	}
	return r
}

func (r *recorder) event(e transport.Event) {
	ctx := e.Context
	if ctx == nil {
		ctx = context.Background()
	}
	var request []attribute.KeyValue
	if provider, ok := providers[e.Format]; ok {
		request = append(request, provider)
	}
	if e.Model != "" {
		request = append(request, semconv.GenAIRequestModel(e.Model))
	}
	r.events.Add(ctx, 1, metric.WithAttributes(request...), metric.WithAttributes(attribute.String("winnow.event.kind", string(e.Kind))))
	r.report(ctx, e.ID, request, e.Report)
}

// report records one report, given the attributes that describe its request. The id goes on the span
// alone, because on a metric it would make a series for every conversation.
func (r *recorder) report(ctx context.Context, id string, request []attribute.KeyValue, report winnow.Report) {
	forRequest := metric.WithAttributes(request...)
	if n := len(report.Warnings); n > 0 {
		r.warnings.Add(ctx, int64(n), forRequest)
	}
	if s := report.Summaries; s.Calls > 0 {
		r.summaryCalls.Add(ctx, int64(s.Calls), forRequest)
		r.summaryTokens.Add(ctx, int64(s.Input), forRequest, metric.WithAttributes(semconv.GenAITokenTypeInput))
		r.summaryTokens.Add(ctx, int64(s.Output), forRequest, metric.WithAttributes(semconv.GenAITokenTypeOutput))
	}
	if report.Decision != winnow.Compacted {
		return
	}

	// The compaction is over, so its span is dated back by the time that it took.
	end := time.Now()
	ctx, span := r.tracer.Start(ctx, operation, trace.WithTimestamp(end.Add(-report.Duration)),
		trace.WithAttributes(request...), trace.WithAttributes(spanAttributes(id, report)...))
	defer span.End(trace.WithTimestamp(end))
	r.duration.Record(ctx, report.Duration.Seconds(), forRequest, metric.WithAttributes(outcome(report)...))
	r.freed.Add(ctx, int64(max(report.Before-report.After, 0)), forRequest)
}

// outcome returns the attributes that tell the kinds of compaction apart.
func outcome(report winnow.Report) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Bool("winnow.compaction.summarized", report.Summarized),
		attribute.Bool("winnow.compaction.last_resort", report.LastResort),
	}
}

// spanAttributes leaves out every field of the report that is free text, such as its reason and its files.
func spanAttributes(id string, report winnow.Report) []attribute.KeyValue {
	stages := make([]string, len(report.Stages))
	for i, stage := range report.Stages {
		stages[i] = stage.String()
	}
	attributes := append(outcome(report),
		semconv.GenAIOperationNameKey.String(operation),
		attribute.Bool("gen_ai.conversation.compacted", true),
		attribute.StringSlice("winnow.compaction.stages", stages),
		attribute.Int("winnow.compaction.tokens_before", report.Before),
		attribute.Int("winnow.compaction.tokens_after", report.After),
		attribute.Int("winnow.compaction.window", report.Window),
		attribute.Int("winnow.compaction.removed_parts", len(report.Removed)),
		attribute.Int("winnow.summary.calls", report.Summaries.Calls),
		attribute.Int("winnow.summary.input_tokens", report.Summaries.Input),
		attribute.Int("winnow.summary.output_tokens", report.Summaries.Output),
		attribute.Int("winnow.warnings", len(report.Warnings)),
	)
	if id != "" {
		attributes = append(attributes, semconv.GenAIConversationID(id))
	}
	return attributes
}
