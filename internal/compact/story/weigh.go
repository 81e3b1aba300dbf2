package story

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
)

// The weights say how much more room an entry gets than an ordinary call of the same age. Each is
// twice the next.
const (
	// conclusion is what the agent told or asked the user before the user spoke again.
	conclusion = 16
	// remark is anything else that the agent said.
	remark = 8
	// failure is a call that went wrong.
	failure = 4
	// consequence is a call that changed a file, or that got a short answer, as actions do.
	consequence = 2
	// lookup is a call that got a long answer.
	lookup = 1
	// fetchable is a read of a file.
	fetchable = 0.5
)

// weigh returns the weight of each entry. It is infinite for one that must stay as it is.
func weigh(story []digest.Entry, staleTodos bool) []float64 {
	weights, unusual := make([]float64, len(story)), unusualOutputs(story)
	// answered says that the user spoke next, and live that this was the latest request.
	answered, live, hasPlan := false, false, false
	for i := len(story) - 1; i >= 0; i-- {
		e := &story[i]
		tool := toolOf(e)
		switch {
		case e.Quoted():
			weights[i] = math.Inf(1)
		case live && (e.Kind == digest.Assistant || tooluse.AsksUser(tool)):
			weights[i] = math.Inf(1)
		case tooluse.ProposesPlan(tool) && !hasPlan:
			weights[i], hasPlan = math.Inf(1), true
		case tooluse.KeepsTodos(tool) && !staleTodos:
			weights[i], staleTodos = math.Inf(1), true
		case tooluse.KeepsTodos(tool):
			weights[i] = 0
		case answered && (e.Kind == digest.Assistant || tooluse.AsksUser(tool)):
			weights[i] = conclusion
		case !e.IsCall():
			weights[i] = remark
		case e.Failed || unusual[i] || len(plaintext.ErrorLines(e.Output, 1)) > 0:
			weights[i] = failure
		case e.Kind == digest.Read:
			weights[i] = fetchable
		case e.Kind == digest.Edit || len(e.Output) <= shortOutput && !strings.Contains(e.Output, "…"):
			weights[i] = consequence
		default:
			weights[i] = lookup
		}
		if e.Kind != digest.Harness {
			answered, live = e.Kind == digest.User, e.Kind == digest.User && e.Latest
		}
	}
	return weights
}

// toolOf returns the tool of a call, or "" for any other entry.
func toolOf(e *digest.Entry) string {
	if !e.IsCall() {
		return ""
	}
	tool, _, _ := strings.Cut(e.Text, " ")
	return tool
}

// unusualOutputs finds the short outputs that differ from what their tool mostly returns, such as one
// refusal among many confirmations. That tells a failure in any language, and without any flag.
func unusualOutputs(story []digest.Entry) []bool {
	type form struct{ tool, letters string }
	forms, calls, alike := make([]form, len(story)), map[string]int{}, map[form]int{}
	for i := range story {
		if e := &story[i]; e.IsCall() && len(e.Output) <= shortOutput {
			// Words with digits in them are ids and amounts, which differ every time.
			words := strings.FieldsFunc(e.Output, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
			words = slices.DeleteFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
			forms[i] = form{toolOf(e), strings.Join(words, " ")}
			calls[forms[i].tool]++
			alike[forms[i]]++
		}
	}
	usual := map[string]int{}
	for f, n := range alike {
		usual[f.tool] = max(usual[f.tool], n)
	}
	unusual := make([]bool, len(story))
	for i, f := range forms {
		unusual[i] = f.tool != "" && 2*usual[f.tool] > calls[f.tool] && alike[f] < usual[f.tool]
	}
	return unusual
}
