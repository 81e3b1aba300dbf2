package transcript

import (
	"slices"

	"github.com/winnow/winnow"
)

// This file lists the request formats that the command accepts. A format that
// package wire learns needs one more entry here, and nothing else in the command.

// Format is what the command has to know about one provider's API.
type Format struct {
	Name winnow.Provider
	// List is the member of a request body that holds the messages.
	List string
	// KeyVariable is the environment variable in which the provider's own SDKs look
	// for a key. It is empty if the provider needs none, or has no default server to send one to.
	KeyVariable string
}

// Formats returns every format.
func Formats() []Format {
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
	for _, f := range Formats() {
		if f.Name == name {
			return f, true
		}
	}
	return Format{}, false
}

// FormatNames returns the name of every format.
func FormatNames() (names []winnow.Provider) {
	for _, f := range Formats() {
		names = append(names, f.Name)
	}
	return names
}

// Lists returns each distinct [Format.List].
func Lists() (lists []string) {
	for _, f := range Formats() {
		if !slices.Contains(lists, f.List) {
			lists = append(lists, f.List)
		}
	}
	return lists
}
