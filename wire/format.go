package wire

import (
	"fmt"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// format holds all that is particular to one provider's bodies.
type format struct {
	name winnow.Provider
	// list is the key of the messages. bare reports whether a value may stand in place of a
	// list that holds only that value.
	list string
	bare func(rawjson.Value) bool
	// wrappers are the keys under which some of the provider's routes take the whole request.
	wrappers []string

	// speakers says that a message of the user or the model can name its speaker.
	speakers bool
	// marks says that blocks can have cache marks, which must outlive the blocks' removal.
	marks bool
	// textType is the type of the block that a string becomes when it has to bear one of OpenAI's
	// cache marks. It is empty in other providers' formats.
	textType string

	// header reads the fields outside the list.
	header func(fields) winnow.Prompt
	// window returns the context window that those fields ask for, or 0. It may be nil.
	window func(fields) int
	// read fills in an item's role and blocks from its value.
	read func(*item) error
	// write adds a changed or new message to the list.
	write func(*writer, draft)
	// tool returns the definition of a function tool.
	tool func(t winnow.Tool) *rawjson.Object
	// usage updates u from a reply's usage object.
	usage func(u *winnow.Usage, v rawjson.Value)
	// citing is nil if the format's citations do not point into the request.
	citing *citing
}

func formatOf(name winnow.Provider) (*format, error) {
	var names []string
	for _, f := range []*format{chat, responses, anthropic, gemini, ollama, bedrock} {
		if f.name == name {
			return f, nil
		}
		names = append(names, string(f.name))
	}
	return nil, fmt.Errorf("unknown format %q: want one of %s", name, strings.Join(names, ", "))
}

func never(rawjson.Value) bool { return false }
