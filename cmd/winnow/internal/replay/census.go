package replay

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/tokens"
)

// Census describes one request.
type Census struct {
	Format   winnow.Provider `json:"format"`
	Model    string          `json:"model,omitempty"`
	Messages int             `json:"messages"`
	Tokens   int             `json:"tokens"`
	// Window is the room for the prompt, and Reserve is the reply's limit.
	Window  int `json:"window"`
	Reserve int `json:"reserve"`
	Contents
	// Stages are those that the request's share of the window requires.
	Stages []winnow.Stage `json:"stages"`
}

// Contents divides up the tokens of one or more requests.
type Contents struct {
	Kinds Tally `json:"kinds"`
	// Tools is sorted by tokens, largest first.
	Tools []ToolUse `json:"tools"`
}

// ToolUse is the space that one tool's calls take up.
type ToolUse struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
	// Arguments and Results are in tokens.
	Arguments int `json:"arguments"`
	Results   int `json:"results"`
}

// Count measures a prompt as it stands, for a model whose window has that many
// tokens. A nil counter means the estimate for the model's family.
func Count(p winnow.Prompt, room int, counter tokens.Counter) Census {
	meter, outline := winnow.NewMeter(p, counter), winnow.OutlineOf(p.Messages)
	c := Census{Format: p.Provider, Model: p.Model, Messages: len(p.Messages), Window: room, Reserve: p.Reserve}
	c.Kinds = tallyHead(p, meter, counter)
	var uses []ToolUse
	tools := outputTools(outline)
	for i, m := range p.Messages {
		c.Kinds = c.Kinds.plus(meter, m, outline.Digest)
		for j, part := range m.Parts {
			if part.Kind == winnow.KindCall {
				uses = append(uses, ToolUse{Name: part.Name, Calls: 1, Arguments: meter.Part(part)})
			} else if m.IsOutput(part) {
				use := ToolUse{Name: cmp.Or(tools[place{i, j}], part.Name), Results: meter.Part(part)}
				if m.ToolOutput && j == 0 {
					use.Calls = 1 // The call is a fenced command, whose tokens count with the replies.
				}
				uses = append(uses, use)
			}
		}
	}
	c.Tokens, c.Tools = c.Kinds.Total(), byTool(uses)
	c.Stages = append([]winnow.Stage{}, winnow.Budget{Used: c.Tokens, Window: c.Window}.RequiredStages()...)
	return c
}

// Sum adds up the usage of several requests.
func Sum(all []Contents) (sum Contents) {
	var uses []ToolUse
	for _, u := range all {
		for kind, size := range u.Kinds {
			sum.Kinds[kind] += size
		}
		uses = append(uses, u.Tools...)
	}
	sum.Tools = byTool(uses)
	return sum
}

// byTool adds up the uses of each tool, and sorts the sums.
func byTool(uses []ToolUse) []ToolUse {
	sums, index := []ToolUse{}, map[string]int{}
	for _, use := range uses {
		if _, ok := index[use.Name]; !ok {
			index[use.Name], sums = len(sums), append(sums, ToolUse{Name: use.Name})
		}
		sum := &sums[index[use.Name]]
		sum.Calls += use.Calls
		sum.Arguments += use.Arguments
		sum.Results += use.Results
	}
	slices.SortStableFunc(sums, func(a, b ToolUse) int { return cmp.Compare(b.Arguments+b.Results, a.Arguments+a.Results) })
	return sums
}

// place locates a part in a history by two indices.
type place struct{ message, part int }

// outputTools returns the name of the tool behind each output in a history.
func outputTools(o winnow.Outline) map[place]string {
	tools := map[place]string{}
	for _, step := range o.Steps {
		for _, out := range step.Outputs {
			tools[place{out.Message, out.Part}] = out.Call.Name
		}
	}
	return tools
}

// SecretsOf returns the credentials in a prompt, to be hidden in any report on it.
func SecretsOf(p winnow.Prompt) (secrets plaintext.Secrets) {
	secrets.Learn(p.System)
	for _, m := range p.Messages {
		for _, part := range m.Parts {
			secrets.Learn(part.Text)
		}
	}
	return secrets
}
