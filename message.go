package winnow

import (
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/twin"
)

// Role says who a message is from: "system", "user", "assistant" or "tool".
type Role string

// The roles. A developer message has [RoleSystem]. Tool results have [RoleTool]
// where the provider gives them messages of their own, and [RoleUser] where it
// does not.
const (
	RoleSystem    = Role(llm.RoleSystem)
	RoleUser      = Role(llm.RoleUser)
	RoleAssistant = Role(llm.RoleAssistant)
	RoleTool      = Role(llm.RoleTool)
)

// Kind says what a [Part] holds. Its value is the last word of the constant's name in
// lower case, as in "call".
type Kind string

// The kinds of part.
const (
	KindText      = Kind(llm.KindText)
	KindCall      = Kind(llm.KindCall)
	KindResult    = Kind(llm.KindResult)
	KindReasoning = Kind(llm.KindReasoning)
	KindMedia     = Kind(llm.KindMedia)
	// KindOpaque is any block that Winnow does not interpret. It is counted, and
	// it is kept or removed together with its step.
	KindOpaque = Kind(llm.KindOpaque)
)

// Message is one entry of a history. Winnow never modifies one.
type Message struct {
	Role  Role
	Parts []Part
	// Name names the speaker, where several share a role. It stays with their words in the
	// digest and in what a summarizer is sent.
	Name string

	// Pinned keeps the message word for word through every compaction.
	Pinned bool
	// Nudge marks a passing correction from the harness. Nudges are removed first.
	Nudge bool
	// ToolOutput marks a user message that holds a command's output rather than
	// the user's own words. Winnow recognises the common ways of sending output as
	// text by itself, and the mark is for any other.
	ToolOutput bool
	// FromUser says that a person wrote the message, however much it looks like a
	// tool's output.
	FromUser bool

	// Data belongs to the harness. Winnow never reads or stores it, and returns it
	// on the message whether or not that was edited. It is nil on a message that
	// Winnow made.
	Data any

	// from lets a compaction follow the message through a strategy's edits.
	from llm.Place //nolint:unused // The engine reads it through the type's twin in internal/llm.
}

// IsOutput reports whether p, a part of m, is a tool's output. That is true of a
// result, and of text that is marked ToolOutput or is in a message with that mark.
func (m Message) IsOutput(p Part) bool {
	return twin.Cast[llm.Message](m).IsOutput(importPart(p))
}

// Part is one block of a message.
type Part struct {
	Kind Kind
	// Text is what the model reads: the text itself, a call's arguments, a result's
	// output, the visible reasoning, or the content of an opaque part.
	Text string
	// ID pairs a call with its result inside one step. Opaque parts that share an
	// ID, such as a server tool's use and its result, are kept or removed together.
	ID string
	// Name is the tool of a call, or the type of an opaque part. A result may
	// repeat the name of its call.
	Name string
	// Signature is a provider's seal or encrypted content. A signed part is either
	// kept whole or removed.
	Signature string
	// Media is the content of a media part, or what a result holds besides text.
	Media []Media

	// Error marks a result that reports a failure.
	Error bool
	// Pending marks a call whose result is still to come. Such a call is kept, and
	// its missing result is not repaired.
	Pending bool
	// Pinned keeps the part word for word through every compaction.
	Pinned bool
	// ToolOutput marks one part of a user message as [Message.ToolOutput] marks them all.
	ToolOutput bool
	// Ref is set on a part that a compaction has cut down. It is the reference
	// under which the original text is archived.
	Ref string

	// Data belongs to the harness, as it does on a [Message].
	Data any

	// from lets a compaction follow the part through a strategy's edits.
	from llm.Place //nolint:unused // The engine reads it through the type's twin in internal/llm.
}

// Media is an image, a document, audio or video.
type Media struct {
	MIME string
	// Data is the content in base64. URL is an address or a provider's file id,
	// and stands for content that is not in the request.
	Data, URL string
	// Width and Height are in pixels. If they are zero, they are read from Data.
	Width, Height int
	// Detail is the resolution that is asked of the provider, such as "low".
	Detail string
}

// System returns a system message.
func System(text string) Message { return say(RoleSystem, text) }

// User returns a user message.
func User(text string) Message { return say(RoleUser, text) }

// Assistant returns a reply of the model that makes the given calls. The text may be empty.
func Assistant(text string, calls ...Part) Message {
	m := Message{Role: RoleAssistant}
	if text != "" {
		m = say(RoleAssistant, text)
	}
	m.Parts = append(m.Parts, calls...)
	return m
}

// Call returns a tool call, to be given to [Assistant]. The arguments are usually JSON.
func Call(id, tool, arguments string) Part {
	return Part{Kind: KindCall, ID: id, Name: tool, Text: arguments}
}

// ToolResult returns the message that answers the call with that id.
func ToolResult(id, output string) Message {
	return Message{Role: RoleTool, Parts: []Part{{Kind: KindResult, ID: id, Text: output}}}
}

func say(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: KindText, Text: text}}}
}
