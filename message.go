package winnow

// Role says who a message is from.
type Role string

// The roles. A developer message has [RoleSystem]. Results have [RoleTool] where
// the provider gives them messages of their own, and [RoleUser] where it does not.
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
	// KindOpaque is anything else. It is counted, and kept or removed with its step.
	KindOpaque Kind = "opaque"
)

// Message is one entry of a history. Winnow never modifies one.
type Message struct {
	Role  Role
	Parts []Part

	// Pinned keeps the message word for word through every compaction.
	Pinned bool
	// Nudge marks a passing correction from the harness, which is the first to go.
	Nudge bool
	// ToolOutput marks a user message that holds a command's output, not the user's words.
	ToolOutput bool

	// Data is the harness's own. It is never read or stored, and comes back on
	// the message, edited or not. It is nil on a message that Winnow made.
	Data any

	// These are set during a compaction only.
	from      int  // 1 + its index in the full history
	opensTurn bool // it has thinking that the current turn can begin with
}

// Part is one block of a message.
type Part struct {
	Kind Kind
	// Text is what the model reads: the text, a call's arguments, a result's
	// output, the visible reasoning, or an opaque part's content.
	Text string
	// ID pairs a call with its result inside one step. Opaque parts that share
	// an ID, such as a server tool's use and result, stay or go together.
	ID string
	// Name is a call's tool, or an opaque part's type. A result may repeat its call's.
	Name string
	// Signature is a provider's seal or encrypted content. A signed part is
	// kept whole or removed.
	Signature string
	// Media is the content of a media part, or what a result holds besides text.
	Media []Media

	// Error marks a result that reports a failure.
	Error bool
	// Pending marks a call whose result is still to come. It is kept, not repaired.
	Pending bool
	// Pinned keeps the part word for word through every compaction.
	Pinned bool
	// Ref is set on a part that compaction has cut down. It is the archive
	// reference of the original text.
	Ref string

	// Data is the harness's own, as on [Message].
	Data any

	from place // where it is in the full history, during a compaction only
}

// place locates a part in the full history. Both numbers start at 1, so that
// the zero value means a part that compaction made.
type place struct{ message, part int32 }

// Media is an image, a document, audio or video.
type Media struct {
	MIME string
	// Data is the content in base64. URL, or a provider's file id, stands for
	// content that is not in the request.
	Data, URL string
	// Width and Height are in pixels. If zero, they are read from Data.
	Width, Height int
	// Detail is the resolution asked of the provider, such as "low".
	Detail string
}

// System returns a system message.
func System(text string) Message { return say(RoleSystem, text) }

// User returns a user message.
func User(text string) Message { return say(RoleUser, text) }

// Assistant returns a model reply that makes the given calls. The text may be empty.
func Assistant(text string, calls ...Part) Message {
	m := Message{Role: RoleAssistant}
	if text != "" {
		m = say(RoleAssistant, text)
	}
	m.Parts = append(m.Parts, calls...)
	return m
}

// Call returns a tool call, for [Assistant]. The arguments are usually JSON.
func Call(id, tool, arguments string) Part {
	return Part{Kind: KindCall, ID: id, Name: tool, Text: arguments}
}

// ToolResult returns the message that answers a call.
func ToolResult(id, output string) Message {
	return Message{Role: RoleTool, Parts: []Part{{Kind: KindResult, ID: id, Text: output}}}
}

func say(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: KindText, Text: text}}}
}

func (m *Message) has(kind Kind) bool {
	for i := range m.Parts {
		if m.Parts[i].Kind == kind {
			return true
		}
	}
	return false
}

// IsOutput reports whether p, a part of m, is a tool's output: a result, or the
// text of a message marked [Message.ToolOutput].
func (m Message) IsOutput(p Part) bool {
	return p.Kind == KindResult || m.ToolOutput && p.Kind == KindText
}

// fromUser reports whether the message holds something that the user sent.
func (m *Message) fromUser() bool {
	return m.Role == RoleUser && !m.Nudge && (m.has(KindMedia) || !m.ToolOutput && m.has(KindText))
}
