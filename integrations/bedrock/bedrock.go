// Package bedrock compacts the requests of the AWS SDK's Bedrock Runtime client.
//
//	client := bedrockruntime.NewFromConfig(cfg, bedrock.Compact(compactor))
//
// AWS's signature covers a request's body, so an HTTP client sees the request too late to change
// it. This package puts a [transport.Transport] into the SDK's middleware, just before the body is
// hashed. The SDK then signs and sends the compacted request, and any summary, with its own
// credentials and its own HTTP client.
//
// Anthropic's SDK does not need this package. Use [transport.Transport.Middleware] with it.
package bedrock

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/winnow/winnow/transport"
)

// Compact returns an option, for a client or for one call, that sends model requests through t.
//
// It applies to Converse and ConverseStream for every model, and to InvokeModel and
// InvokeModelWithResponseStream for Claude. Other vendors' bodies for those two go out unchanged,
// with a [transport.Passed] event. The caller's input is never modified.
//
// All of t's options apply except Base. The transport does not see the AWS credentials, so set
// its Caller option if it serves several accounts.
func Compact(t *transport.Transport) func(*bedrockruntime.Options) {
	return func(o *bedrockruntime.Options) {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error { return install(stack, t) })
	}
}

const (
	compactID = "WinnowCompact"
	pauseID   = "WinnowPause"
)

func install(stack *middleware.Stack, t *transport.Transport) error {
	switch stack.ID() {
	case "Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream":
	default:
		return nil
	}
	if t == nil {
		return errors.New("bedrock: Compact was given a nil transport")
	}
	if _, twice := stack.Finalize.Get(compactID); twice {
		// A call's option takes the place of the client's.
		_, err := stack.Finalize.Swap(compactID, compactor{t})
		return err
	}
	return errors.Join(
		stack.Finalize.Insert(compactor{t}, "ComputePayloadHash", middleware.Before),
		stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc(pauseID, pause), middleware.After),
	)
}

// compactor is the middleware that hands a request to the transport.
type compactor struct{ transport *transport.Transport }

func (compactor) ID() string { return compactID }

func (c compactor) HandleFinalize(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	req, ok := in.Request.(*smithyhttp.Request)
	if !ok {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, fmt.Errorf("bedrock: unexpected request of type %T", in.Request)
	}
	r := &relay{next: next}
	defer r.close()
	resp, err := c.transport.Middleware(req.Build(ctx), r.send) //nolint:bodyclose // The SDK closes the body that it is given.
	if err != nil {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, err
	}
	return r.deliver(resp)
}
