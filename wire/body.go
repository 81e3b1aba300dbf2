// Package wire reads and writes the request bodies of model providers, and reads the usage and the
// refusals in their replies. It knows the formats that [winnow.Provider] names: OpenAI Chat
// Completions, OpenAI Responses, Anthropic Messages, Gemini generateContent, Ollama's chat API and
// Bedrock Converse. It does not translate between them.
//
// [Decode] turns a body into a [winnow.Prompt], and [Body.Encode] puts messages back into the body.
// A message that was not changed goes out as the bytes that came in. A message that was changed
// keeps the fields that this package does not know.
package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/history"
)

// MaxBytes is the size of the largest body that is accepted. A body is also refused if it holds
// more than [history.MaxMessages] messages, or is nested more than 1,000 levels deep.
const MaxBytes = 128 << 20

// Options say how to read a body. A nil *Options is the same as the zero value.
type Options struct {
	// Format is the body's format. If it is empty, the format is detected.
	Format winnow.Provider
	// Model is used if the body names no model. Gemini and Bedrock name it only in the URL.
	Model string
	// Classify returns the marks of a message. It is called for every message of every body. The
	// message already has the default marks: in a history with no tool calls, a user message that
	// answers a call written as text is marked as tool output.
	Classify func(index int, m winnow.Message) Marks
	// ReadOnly promises that no message of a body's prompt, and no part of one, will be edited in place.
	// [Body.Next] is then faster, because bodies share the parts of the messages that they have in common.
	ReadOnly bool
}

// Body is a decoded request body. It never changes, and is safe for concurrent use.
type Body struct {
	// Prompt has one message for each entry of the body's list. Leave the Data of its messages and
	// parts in place, because Encode finds their original bytes through it.
	Prompt winnow.Prompt
	// Window is the context window that the request asks for, in tokens, or 0 if it asks for
	// none. Only Ollama's requests can, with num_ctx. The server may grant less.
	Window int

	opts   Options
	format *format
	input  []byte
	layout
	// header is what the fields outside the list say.
	header winnow.Prompt
	traits traits
	terms  terms
	// unmarked is the prompt's messages if they are read-only and say just what their items say. Otherwise it is nil.
	unmarked []winnow.Message
}

// Decode reads a request body.
//
// The Body keeps the slice, because Encode copies from it and may return it. The caller must not
// change the slice until after the last call of Encode. Prompt and Next do not depend on it.
func Decode(body []byte, opts *Options) (*Body, error) {
	var empty Body
	if opts != nil {
		empty.opts = *opts
	}
	return empty.Next(body)
}

// Next reads a later request of the same conversation. For any body, the result is the same as that
// of [Decode] with the same options. Next is faster, because a message that has the same bytes at
// the same position is not decoded again, and shares its strings with b.
func (b *Body) Next(body []byte) (*Body, error) {
	next := &Body{opts: b.opts, input: body}
	if err := next.read(b); err != nil {
		return nil, fmt.Errorf("wire: %w", err)
	}
	return next, nil
}

func (b *Body) read(prev *Body) (err error) {
	if len(b.input) > MaxBytes {
		return fmt.Errorf("the body has %d bytes, over the limit of %d MiB", len(b.input), MaxBytes>>20)
	}
	lists, wrappers := []string{"messages", "input", "contents"}, []string(nil)
	if b.opts.Format != "" {
		if b.format, err = formatOf(b.opts.Format); err != nil {
			return err
		}
		lists, wrappers = []string{b.format.list}, b.format.wrappers
	}
	if b.layout, err = split(b.input, lists, wrappers, &prev.layout); err != nil {
		return err
	}
	if b.format == nil {
		if b.format, err = detect(&b.layout, b.opts.Model); err != nil {
			return err
		}
	}
	if b.bare && !b.format.bare(b.items[0].value) {
		return fmt.Errorf("%q at byte %d is not a list", b.list, b.from)
	}
	if err := b.readItems(prev); err != nil {
		return err
	}
	if b.header = prev.header; b.format != prev.format || !slices.EqualFunc(b.fields, prev.fields, field.equal) {
		b.header = b.format.header(b.fields)
		b.header.Provider = b.format.name
		b.header.Model = cmp.Or(b.fields.get("model", "modelId").Text(), b.opts.Model)
	}
	if b.format.window != nil {
		b.Window = b.format.window(b.fields)
	}
	b.Prompt = b.header
	b.Prompt.Tools = slices.Clone(b.header.Tools)
	b.Prompt.Remote = b.header.Remote || b.traits.has(isRemote)
	if n := len(b.items); n > 0 && b.format == responses {
		b.Prompt.ServerCompacts = b.items[n-1].value.Get("type").Is(history.TriggerType)
	}
	b.terms = b.cacheTerms(prev)
	b.Prompt.Cache = b.terms.Cache
	return contain.Call("Options.Classify", func() error {
		b.classify(prev)
		return nil
	})
}

// readItems reads the items that are new, or were read in another format.
func (b *Body) readItems(prev *Body) error {
	if b.format != prev.format {
		b.same = 0
	}
	for i := b.same; i < len(b.items); i++ {
		it := b.items[i]
		if it.format == b.format {
			continue
		}
		it = &item{format: b.format, index: i, value: it.value}
		err := errors.New("it is not an object")
		if b.bare || it.value.IsObject() {
			err = b.format.read(it)
		}
		if err != nil {
			return fmt.Errorf("message %d at byte %d is not %s: %w", i, b.from+int(b.entries[i].start), b.format.name, err)
		}
		if b.items[i] = it.seal(); b.opts.ReadOnly {
			it.shared = it.appendParts(make([]winnow.Part, 0, len(it.blocks)))
		}
		b.entries[i].traits = it.traits
	}
	for _, e := range b.entries {
		b.traits |= e.traits
	}
	return nil
}

// owns reports whether an item, which may be nil, is one of this body's.
func (b *Body) owns(it *item) bool {
	return it != nil && it.index < len(b.items) && b.items[it.index] == it
}
