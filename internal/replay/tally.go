package replay

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/winnow/winnow"
)

// Content is a kind of content, as a person who pays for it would sort it.
type Content int

// The kinds of content, in the order in which they are stacked.
const (
	System Content = iota
	Schemas
	Digest
	User
	Replies
	Reasoning
	Calls
	Results
	Media
	Other
	contents
)

func (c Content) String() string {
	return [...]string{"system", "schemas", "digest", "user", "replies", "reasoning", "calls", "results", "media", "other"}[c]
}

// MarshalText implements [encoding.TextMarshaler].
func (c Content) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func contentOf(m winnow.Message, p winnow.Part, digest string) Content {
	switch {
	case m.IsOutput(p):
		return Results
	case p.Kind == winnow.KindCall:
		return Calls
	case p.Kind == winnow.KindReasoning:
		return Reasoning
	case p.Kind == winnow.KindMedia:
		return Media
	case p.Kind != winnow.KindText:
		return Other
	case m.Role == winnow.RoleSystem:
		return System
	case m.Role == winnow.RoleAssistant:
		return Replies
	case digest != "" && p.Text == digest:
		return Digest
	}
	return User
}

// Tally is tokens by [Content].
type Tally [contents]int

// Total returns the sum of all kinds.
func (t Tally) Total() (n int) {
	for _, tokens := range t {
		n += tokens
	}
	return n
}

// MarshalJSON writes an object with the kinds that have any tokens.
func (t Tally) MarshalJSON() ([]byte, error) {
	named := map[Content]int{}
	for c, tokens := range t {
		if tokens != 0 {
			named[Content(c)] = tokens
		}
	}
	return json.Marshal(named)
}

// tallyHead counts what a prompt holds outside its messages.
func tallyHead(p winnow.Prompt, meter *winnow.Meter, s Settings) (t Tally) {
	p.Tools, p.Extra = nil, ""
	t[System] = winnow.NewMeter(p, s.Options.Counter).Overhead()
	t[Schemas] = meter.Overhead() - t[System]
	return t
}

// plus returns t with a message added. Its framing counts with its first part.
func (t Tally) plus(meter *winnow.Meter, m winnow.Message, digest string) Tally {
	framing, first := meter.Messages(m), Other
	for _, p := range slices.Backward(m.Parts) {
		tokens := meter.Part(p)
		framing, first = framing-tokens, contentOf(m, p, digest)
		t[first] += tokens
		if len(p.Media) > 0 {
			p.Media = nil
			media := tokens - meter.Part(p)
			t[first] -= media
			t[Media] += media
		}
	}
	t[first] += framing
	return t
}

// Census says where one request's tokens are.
type Census struct {
	Format   winnow.Provider `json:"format"`
	Model    string          `json:"model,omitempty"`
	Messages int             `json:"messages"`
	Tokens   int             `json:"tokens"`
	// Window is the model's less the Reserve.
	Window  int            `json:"window"`
	Reserve int            `json:"reserve"`
	Kinds   Tally          `json:"kinds"`
	Tools   []ToolUse      `json:"tools"`
	Stages  []winnow.Stage `json:"stages"`
}

// ToolUse is what one tool's calls take up.
type ToolUse struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
	// Arguments and Results are in tokens.
	Arguments int `json:"arguments"`
	Results   int `json:"results"`
}

// Count measures a prompt as it stands. Its tools come largest first.
func Count(p winnow.Prompt, s Settings) Census {
	meter, outline := winnow.NewMeter(p, s.Options.Counter), winnow.OutlineOf(p.Messages)
	c := Census{
		Format: p.Provider, Model: p.Model, Messages: len(p.Messages), Window: s.Window - p.Reserve, Reserve: p.Reserve,
		Kinds: tallyHead(p, meter, s), Tools: []ToolUse{},
	}
	index := map[string]int{}
	use := func(name string) *ToolUse {
		if _, ok := index[name]; !ok {
			index[name], c.Tools = len(c.Tools), append(c.Tools, ToolUse{Name: name})
		}
		return &c.Tools[index[name]]
	}
	tools := toolsOf(outline)
	for i, m := range p.Messages {
		c.Kinds = c.Kinds.plus(meter, m, outline.Digest)
		for j, part := range m.Parts {
			if part.Kind == winnow.KindCall {
				tool := use(part.Name)
				tool.Calls, tool.Arguments = tool.Calls+1, tool.Arguments+meter.Part(part)
			} else if m.IsOutput(part) {
				tool := use(cmp.Or(tools[[2]int{i, j}], part.Name))
				if tool.Results += meter.Part(part); m.ToolOutput && j == 0 {
					tool.Calls++ // the call is a fenced command, counted with the replies
				}
			}
		}
	}
	slices.SortStableFunc(c.Tools, func(a, b ToolUse) int { return cmp.Compare(b.Arguments+b.Results, a.Arguments+a.Results) })
	c.Tokens = c.Kinds.Total()
	c.Stages = append([]winnow.Stage{}, winnow.Budget{Used: c.Tokens, Window: c.Window}.RequiredStages()...)
	return c
}

// toolsOf names the tool of each output, by the indices of its message and part.
func toolsOf(o winnow.Outline) map[[2]int]string {
	tools := map[[2]int]string{}
	for _, step := range o.Steps {
		for _, out := range step.Outputs {
			tools[[2]int{out.Message, out.Part}] = out.Call.Name
		}
	}
	return tools
}
