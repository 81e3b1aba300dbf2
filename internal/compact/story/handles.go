package story

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/plaintext"
)

var (
	// settled matches the words in which tools say that a piece of work is over.
	settled = regexp.MustCompile(`(?i)(?:status|state)\W{1,4}(?:completed?|done|finished|succeeded|cancell?ed|closed|deleted)\b`)
	// codeID matches a word of letters and then digits, which needs no label to be an id.
	codeID = regexp.MustCompile(`\b[A-Za-z]+[_-]?[A-Za-z]*\d[\w-]{3,}`)
)

// handlesIn returns the ids that a call was given, such as that of a job, a task or a ticket.
func handlesIn(e *digest.Entry) []string {
	if e.Kind != digest.Call || e.Failed {
		return nil
	}
	return handlesOf(e.Output)
}

// handlesOf returns the ids in an output. One with more than a few is a listing, and gives none.
func handlesOf(output string) []string {
	const most = 3
	labelled, opaque := idsIn(output, 2*most)
	switch {
	case labelled != nil:
	case len(output) <= shortOutput && !strings.Contains(output, "\n"):
		labelled = codeID.FindAllString(output, 2*most)
	case len(opaque) == 1:
		labelled = opaque
	}
	if ids := slices.Compact(slices.Sorted(slices.Values(labelled))); len(ids) <= most {
		return ids
	}
	return nil
}

// withHandles returns a shortened output, followed by each handle that the cut has lost, with the words before it.
func withHandles(short, whole string) string {
	const context = 24 // bytes
	for _, id := range handlesOf(whole) {
		if before, _, _ := strings.Cut(whole, id); !strings.Contains(short, id) {
			before = plaintext.Tail(before[strings.LastIndexAny(before, "\n,{")+1:], context)
			short += "\n" + plaintext.Ellipsis + " " + strings.TrimLeft(before, " ") + id
		}
	}
	return short
}

// idsIn returns the first n ids that stand behind a word which says that they are ids, as in "job_id": 17 or
// Task #3. Opaque has the words that can only be ids in any language, being long runs of letters and digits. It
// reads the text by hand, because a pattern for this took a tenth of a compaction's time.
func idsIn(text string, n int) (labelled, opaque []string) {
	const longestGap, leastOpaque = 4, 12 // bytes
	label, from := "", 0
	for end := 0; end < len(text) && len(labelled) < n; end++ {
		start, digits := end, 0
		for ; end < len(text) && (classes[text[end]] != 0 || text[end] == '-'); end++ {
			if classes[text[end]] == digit {
				digits++
			}
		}
		if word, gap := text[start:end], text[from:start]; word != "" {
			switch joined := len(gap) <= longestGap && strings.Trim(gap, "\"':= \t\r\n") == ""; {
			case digits > 0 && (joined && isLabel(label) || gap == " #"):
				labelled = append(labelled, word)
			case len(word) >= leastOpaque && 4*digits >= len(word) && strings.Trim(word, "0123456789-T") != "" && len(opaque) < n:
				opaque = append(opaque, word)
			}
			label, from = word, end
		}
	}
	return labelled, opaque
}

func isLabel(word string) bool {
	switch strings.ToLower(word[strings.LastIndexAny(word, "_-")+1:]) {
	case "id", "pid", "handle", "job", "task", "session", "ticket", "token", "cursor":
		return true
	}
	return strings.HasSuffix(word, "Id") || strings.HasSuffix(word, "ID") && len(word) > 2 && classes[word[len(word)-3]] == lower
}

// openHandles finds the calls that were given a handle which has not been redeemed, and for each the last
// call that asked after it. A handle is redeemed by a call that names it and gets a long answer or settles
// it, and by a notice from the harness that names it.
func openHandles(story []digest.Entry) []bool {
	// A shorter id is too common a word to be taken for the handle, unless it is a whole argument.
	const distinct = 4
	type handle struct{ given, asked int }
	open, known := map[string]handle{}, map[string]bool{}
	for i := range story {
		e := &story[i]
		if !e.IsCall() && e.Kind != digest.Harness {
			continue
		}
		for word := range wordsOf(e.Text) {
			known[word] = true
			switch h, ok := open[word]; {
			case !ok || len(word) < distinct && !strings.Contains(strings.ToLower(e.Text)+" ", "id="+word+" "):
			case !e.IsCall() || len(e.Output) > shortOutput || strings.Contains(e.Output, "…") || settled.MatchString(e.Text+" "+e.Output):
				delete(open, word)
			default:
				open[word] = handle{h.given, i}
			}
		}
		for _, id := range handlesIn(e) {
			if _, again := open[id]; !again && (!known[id] || len(id) < distinct && !strings.Contains(e.Text, "="+id)) {
				open[id] = handle{i, i}
			}
		}
	}
	found := make([]bool, len(story))
	for _, h := range open {
		found[h.given], found[h.asked] = true, true
	}
	return found
}
