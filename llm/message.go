// Package llm is the model of what passes between a harness and a language model: a prompt, its
// messages and their parts, the usage or the refusal that comes back, and the request for a summary.
//
// Package winnow has an alias for each name here, so a program seldom needs to import this package.
package llm

import "time"

// Role says who a message is from.
type Role string

// The roles. A developer message has [RoleSystem]. Tool results have [RoleTool]
// where the provider gives them messages of their own, and [RoleUser] where it
// does not.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Kind says what a [Part] holds.
type Kind string

// The kinds of part.
const (
	KindText      Kind = "text"
	KindCall      Kind = "call"
	KindResult    Kind = "result"
	KindReasoning Kind = "reasoning"
	KindMedia     Kind = "media"
	// KindOpaque is any block that Winnow does not interpret. It is counted, and
	// it is kept or removed together with its step.
	KindOpaque Kind = "opaque"
)

// Message is one entry of a history. Winnow never modifies one.
type Message struct {
	Role  Role
	Parts []Part
	// Name names the speaker, where several share a role. It stays with their words in the
	// digest and in what a summarizer is sent.
	Name string
	// Time is when the message was written, or zero if that is not known.
	Time time.Time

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
	// Cleared marks a message that the provider takes but no longer shows to the model, such as
	// Anthropic's with clear_at. It counts no tokens.
	Cleared bool

	// Data belongs to the harness. Winnow never reads or stores it, and returns it
	// on the message whether or not that was edited. It is nil on a message that
	// Winnow made.
	Data any

	// From lets a compaction follow the message through a strategy's edits. Only Winnow sets it.
	From Place `json:"-"`
}

// IsOutput reports whether p, a part of m, is a tool's output. That is true of a
// result, and of text that is marked ToolOutput or is in a message with that mark.
func (m Message) IsOutput(p Part) bool {
	return p.Kind == KindResult || (m.ToolOutput || p.ToolOutput) && p.Kind == KindText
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

	// From lets a compaction follow the part through a strategy's edits. Only Winnow sets it.
	From Place `json:"-"`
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

// Place locates a message or a part in the full history. Both numbers start at 1, and Part is
// zero for a whole message.
//
// A strategy may copy, edit and rearrange messages freely, and the engine must still know
// which of the caller's values each one was in order to hand back its Data. The place
// therefore travels inside the value. It is set only on the copies that a compaction works on.
type Place struct {
	Message int32 `json:"message,omitempty"`
	Part    int32 `json:"part,omitempty"`
}

// IsZero reports whether the place is that of something which a compaction made.
func (p Place) IsZero() bool { return p == Place{} }
