package story

import (
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
)

// The weights say how much more room an entry gets than an ordinary call of the same age.
const (
	// conclusion is what the agent told or asked the user at the end of a turn.
	conclusion = 16
	// remark is anything else that the agent said.
	remark = 8
	// failure is a call that went wrong.
	failure = 6
	// finding is a long answer that is a report in words, or that later calls drew on.
	finding = 2
	// consequence is a call that changed a file, or that got a short answer, as actions do. It is also
	// what the harness reported.
	consequence = 2
	// lookup is a call that got a long answer.
	lookup = 1
	// fetchable is a read of a file.
	fetchable = 0.5
)

// weigh returns the weight of each entry. It is infinite for one that must stay as it is.
func weigh(story []digest.Entry, staleTodos bool) []float64 {
	weights, unusual := make([]float64, len(story)), unusualOutputs(story)
	// ended says that the turn ended next, and live that the latest request followed it.
	ended, live, hasPlan := false, false, false
	// arguments holds the words of the later calls, and again holds those calls whole.
	arguments, again := map[string]bool{}, map[string]bool{}
	for i := len(story) - 1; i >= 0; i-- {
		e := &story[i]
		tool := toolOf(e)
		switch {
		case e.Kind == digest.User || e.Pinned || e.Latest || e.Whole:
			weights[i] = math.Inf(1)
		case e.Kind == digest.Harness:
			weights[i] = consequence
		case live && (e.Kind == digest.Assistant || tooluse.AsksUser(tool)):
			weights[i] = math.Inf(1)
		case tooluse.ProposesPlan(tool) && !hasPlan:
			weights[i], hasPlan = math.Inf(1), true
		case tooluse.KeepsTodos(tool) && !staleTodos:
			weights[i], staleTodos = math.Inf(1), true
		case tooluse.KeepsTodos(tool):
			weights[i] = 0
		case ended && (e.Kind == digest.Assistant || tooluse.AsksUser(tool)):
			weights[i] = conclusion
		case e.Kind == digest.Assistant && announces(e.Text):
			weights[i] = consequence
		case !e.IsCall():
			weights[i] = remark
		case e.Failed || unusual[i] || len(plaintext.ErrorLines(e.Output, 1)) > 0:
			weights[i] = failure
		case e.Kind == digest.Call && len(e.Output) > shortOutput && (drawnOn(e, arguments) || plaintext.IsProse(e.Output)):
			weights[i] = finding
		case e.Kind == digest.Read:
			weights[i] = fetchable
		case e.Kind == digest.Edit || len(e.Output) <= shortOutput && !strings.Contains(e.Output, "…"):
			weights[i] = consequence
		default:
			weights[i] = lookup
		}
		if e.IsCall() {
			if again[e.Text] {
				weights[i] /= 2
			}
			again[e.Text] = true
			for word := range wordsOf(e.Text) {
				arguments[word] = true
			}
		}
		if ended = e.Quoted(); e.Kind != digest.Harness {
			live = e.Kind == digest.User && e.Latest
		}
	}
	// A call that was made again outlasts its earlier outcomes, or a failure would be told without its mending.
	earlier := map[string]float64{}
	for i := range story {
		if e := &story[i]; e.IsCall() && !math.IsInf(weights[i], 1) {
			weights[i] = max(weights[i], earlier[e.Text])
			earlier[e.Text] = weights[i]
		}
	}
	return weights
}

// announces reports whether a remark is one short sentence. Before a call, that only says what the call will do.
func announces(remark string) bool {
	const short = 100 // bytes
	return len(remark) <= short && !strings.ContainsAny(strings.TrimRight(remark, ".。:："), "\n。!！") && !strings.Contains(remark, ". ")
}

// drawnOn reports whether later calls were given ids or dates that they can have taken from a call's output.
func drawnOn(e *digest.Entry, arguments map[string]bool) bool {
	const least = 4 // bytes
	for word := range wordsOf(e.Output) {
		if len(word) >= least && arguments[word] && strings.ContainsAny(word, "0123456789") && !strings.Contains(e.Text, word) {
			return true
		}
	}
	return false
}

// wordsOf yields the words and the values in a call or its output.
func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`=,"'[]{}<>/:;`, r) })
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
