package transcript

import (
	"slices"

	"github.com/winnow/winnow"
)

// Format is what the command has to know about one provider's API. A format that
// package wire learns needs one more entry in formats, and nothing else in the command.
type Format struct {
	Name winnow.Provider
	// listKey is the member of a request body that holds the messages.
	listKey string
	// KeyVariable is the environment variable in which the provider's own SDKs look
	// for a key. It is empty if the provider needs none, or has no default server to send one to.
	KeyVariable string
}

func formats() []Format {
	return []Format{
		{winnow.OpenAIChat, "messages", "OPENAI_API_KEY"},
		{winnow.OpenAIResponses, "input", "OPENAI_API_KEY"},
		{winnow.Anthropic, "messages", "ANTHROPIC_API_KEY"},
		{winnow.Gemini, "contents", "GEMINI_API_KEY"},
		{winnow.Ollama, "messages", ""},
		{winnow.BedrockConverse, "messages", ""},
	}
}

// FormatNamed returns the format with that name, and whether there is one.
func FormatNamed(name winnow.Provider) (Format, bool) {
	for _, f := range formats() {
		if f.Name == name {
			return f, true
		}
	}
	return Format{}, false
}

// FormatNames returns the name of every format.
func FormatNames() (names []winnow.Provider) {
	for _, f := range formats() {
		names = append(names, f.Name)
	}
	return names
}

// listKeys returns each member in which some format holds its messages.
func listKeys() (lists []string) {
	for _, f := range formats() {
		if !slices.Contains(lists, f.listKey) {
			lists = append(lists, f.listKey)
		}
	}
	return lists
}
