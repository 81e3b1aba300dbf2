package eino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// maxRecoveries is how often a call is repeated after a refusal. Each repeat sends less than the
// last.
const maxRecoveries = 3

// fittedModel wraps a model, and makes every request to it fit the window.
type fittedModel struct {
	inner model.BaseChatModel
	run   *run
	opts  *Options
}

func (f *fittedModel) Generate(ctx context.Context, input []*schema.Message, opts ...model.Option) (reply *schema.Message, err error) {
	err = f.call(ctx, input, opts, func(fitted []*schema.Message) (err error) {
		reply, err = f.inner.Generate(ctx, fitted, opts...)
		return err
	})
	return reply, err
}

func (f *fittedModel) Stream(ctx context.Context, input []*schema.Message, opts ...model.Option) (reply *schema.StreamReader[*schema.Message], err error) {
	err = f.call(ctx, input, opts, func(fitted []*schema.Message) error {
		stream, err := f.inner.Stream(ctx, fitted, opts...)
		if err != nil {
			return err
		}
		reply, err = unlessRefused(stream)
		return err
	})
	return reply, err
}

// unlessRefused waits for a stream's first chunk, because some models report a refusal there. It
// returns such a refusal as its error, and leaves any other error in the stream.
func unlessRefused(stream *schema.StreamReader[*schema.Message]) (*schema.StreamReader[*schema.Message], error) {
	copies := stream.Copy(2)
	_, err := copies[0].Recv()
	copies[0].Close()
	if _, refused := rejectionOf(err); refused {
		copies[1].Close()
		return nil, err
	}
	return copies[1], nil
}

// replyError is an error of OpenAI's own SDK, whose text leaves out the provider's message.
type replyError interface {
	error
	RawJSON() string
}

// rejectionOf reports whether an error is a refusal that the conversation can mend. It reads the
// error's text, since each model has an error type of its own.
func rejectionOf(err error) (winnow.Rejection, bool) {
	if err == nil || errors.Is(err, io.EOF) {
		return winnow.Rejection{}, false
	}
	text := err.Error()
	if reply, ok := errors.AsType[replyError](err); ok {
		text += " " + reply.RawJSON()
	}
	return wire.ParseRejection(0, []byte(text))
}

// call makes the input fit and sends it. If the provider refuses the request, it tries again with
// less.
func (f *fittedModel) call(ctx context.Context, input []*schema.Message, opts []model.Option, send func([]*schema.Message) error) error {
	prompt, err := f.prompt(input, opts)
	if err != nil {
		return err
	}
	result, err := f.run.conversation.Fit(ctx, prompt)
	if err != nil {
		return err
	}
	for recoveries := 0; ; recoveries++ {
		fitted := fromWinnow(result.Messages)
		sendErr := send(fitted)
		if sendErr == nil {
			f.run.given, f.run.sent, f.run.result = slices.Clone(input), fitted, result
			return nil
		}
		rejection, refused := rejectionOf(sendErr)
		if !refused || recoveries == maxRecoveries {
			return sendErr
		}
		if result, err = f.run.conversation.Recover(ctx, prompt, rejection); err != nil {
			return errors.Join(sendErr, err)
		}
	}
}

func (f *fittedModel) prompt(input []*schema.Message, opts []model.Option) (winnow.Prompt, error) {
	name, reserve := f.opts.Model, f.opts.Reserve
	call := model.GetCommonOptions(&model.Options{Model: &name, MaxTokens: &reserve}, opts...)
	prompt := winnow.Prompt{Provider: f.opts.Provider, Model: *call.Model, Reserve: *call.MaxTokens}
	for i, m := range input {
		if m == nil {
			return prompt, fmt.Errorf("winnow/eino: message %d is nil", i)
		}
		prompt.Messages = append(prompt.Messages, toWinnow(m))
	}
	// Deferred tools are not in the context until a search result brings them in.
	for _, info := range append(slices.Clip(call.Tools), call.ToolSearchTool) {
		if info == nil {
			continue
		}
		parameters, err := schemaOf(info)
		if err != nil {
			return prompt, fmt.Errorf("winnow/eino: parameters of tool %q: %w", info.Name, err)
		}
		prompt.Tools = append(prompt.Tools, winnow.Tool{Name: info.Name, Description: info.Desc, Schema: parameters})
	}
	return prompt, nil
}

func schemaOf(info *schema.ToolInfo) (string, error) {
	parameters, err := info.ToJSONSchema()
	if err != nil || parameters == nil {
		return "", err
	}
	data, err := json.Marshal(parameters)
	return string(data), err
}
