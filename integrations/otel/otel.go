// Package otel reports Winnow's compactions to OpenTelemetry. Each compaction becomes a span, as a child
// of the span in the request's context, and adds to a few metrics.
//
// Pass a conversation's options through [Conversation], or a transport's through [Transport]:
//
//	conv, err := winnow.New(200_000, strategies.Staged{}, otel.Conversation(&opts, nil))
//	compactor, err := transport.New(otel.Transport(transport.Options{Window: 200_000}, nil))
//
// No message text is recorded. Warnings and errors can quote some, so they are only counted. The
// texts that are recorded are the conversation's id, the model's name and Winnow's own constants.
//
// Attributes follow the semantic conventions for generative AI where those have a name for them.
// The other names start with "winnow.". The span is named "compact", and has:
//
//   - gen_ai.operation.name and gen_ai.conversation.id;
//   - from the transport, gen_ai.request.model and gen_ai.provider.name, which its metrics have too;
//   - winnow.compaction.tokens_before, .tokens_after, .window, .stages, .summarized, .last_resort and .removed_parts;
//   - winnow.summary.calls, .input_tokens and .output_tokens, and winnow.warnings.
//
// The metrics are winnow.compaction.duration (seconds), winnow.compaction.freed (tokens), winnow.summary.calls,
// winnow.summary.tokens (by gen_ai.token.type), winnow.warnings and winnow.transport.events (by winnow.event.kind).
// A summary's tokens are not recorded as gen_ai.usage, because an instrumented model client records those.
//
// A span is recorded afterwards and dated back, so a summarizer's own spans are its siblings. A background run is
// recorded by the call that uses it. [Conversation] sees only the calls that compact, and [Transport] only requests.
package otel

import (
	"context"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/transport"
)

// Options say where the telemetry goes. A provider that is nil stands for OpenTelemetry's global one,
// so the zero value works.
type Options struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Conversation returns a copy of base whose AfterCompact records each compaction, and then calls the
// AfterCompact of base if there is one. Either argument may be nil.
//
// Set base.ID first, since the spans carry the id that base has now.
func Conversation(base *winnow.Options, opts *Options) *winnow.Options {
	var o winnow.Options
	if base != nil {
		o = *base
	}
	r, id, next := newRecorder(opts), o.ID, o.AfterCompact
	o.AfterCompact = func(ctx context.Context, report winnow.Report) {
		r.report(ctx, id, nil, report)
		if next != nil {
			next(ctx, report)
		}
	}
	return &o
}

// Transport returns a copy of base whose OnEvent counts each event and records each compaction, and then
// calls the OnEvent of base if there is one. The opts may be nil.
//
// Do not also pass base.Conversation through [Conversation], or each compaction is recorded twice.
func Transport(base transport.Options, opts *Options) transport.Options {
	r, next := newRecorder(opts), base.OnEvent
	base.OnEvent = func(e transport.Event) {
		r.event(e)
		if next != nil {
			next(e)
		}
	}
	return base
}
