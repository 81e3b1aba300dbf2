package transcript

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

// geminiMessages applies the changes in a Gemini CLI log, and returns the messages of
// the user and the model that stand at its end. It counts the others in o.
//
// It ignores the changes by which the agent saves room: summaries, and shorter
// forms of old results.
func geminiMessages(log []record, o *Origin) []rawjson.Value {
	l := geminiList{index: map[string]int{}, summaries: map[string]bool{}, pendingSummary: -1, origin: o}
	for _, r := range log {
		switch list := r.Get("messages", "history"); {
		case list.IsArray():
			for m := range list.Elements() {
				l.put(m)
			}
		case r.Get("$rewindTo").IsString():
			if at, ok := l.index[r.Get("$rewindTo").Text()]; ok {
				o.leftOut[abandonedMessage] += l.truncate(at)
			}
		case r.Get("$set").Get("messages").IsArray():
			l.set(slices.Collect(r.Get("$set").Get("messages").Elements()))
		case r.Get("$patch").Get("removeIds").Len() > 0:
			l.remove(r.Get("$patch").Get("removeIds"))
		case r.Get("type").IsString():
			l.put(r.Value)
		default:
			o.leftOut[bookkeeping]++
		}
	}
	o.leftOut[agentCompaction] += len(l.summaries)
	return slices.DeleteFunc(l.messages, func(m rawjson.Value) bool {
		spoken := isGeminiReply(m) || m.Get("type", "role").Is(userRole)
		if m.Present() && !spoken {
			o.leftOut[bookkeeping]++
		}
		return !spoken
	})
}

// geminiList is the list of messages as the changes so far have left it.
type geminiList struct {
	// messages has a zero value in the place of each one that was removed.
	messages []rawjson.Value
	// ids has the id of each place in messages, and index the place of each id.
	ids     []string
	index   map[string]int
	replied bool
	// summaries holds the text of each summary that was left out. A summary may be
	// written as a message before the change that applies it, and is then at
	// pendingSummary. That is -1 otherwise.
	summaries      map[string]bool
	pendingSummary int
	origin         *Origin
}

// put adds a message. One that is written again, as its calls end, replaces itself.
func (l *geminiList) put(m rawjson.Value) {
	id := m.Get("id").Text()
	if at, ok := l.index[id]; ok {
		l.messages[at] = m
		return
	}
	if id != "" {
		l.index[id] = len(l.messages)
	}
	if summary := summaryIn(m); summary != "" && l.replied {
		l.summaries[summary], l.pendingSummary = true, len(l.messages)
		m = rawjson.Value{}
	}
	l.messages, l.ids, l.replied = append(l.messages, m), append(l.ids, id), l.replied || isGeminiReply(m)
}

// truncate keeps the first n places, and returns the number of messages that went.
func (l *geminiList) truncate(n int) (went int) {
	for at := n; at < len(l.messages); at++ {
		if delete(l.index, l.ids[at]); l.messages[at].Present() {
			went++
		}
	}
	l.messages, l.ids, l.pendingSummary = l.messages[:n], l.ids[:n], -1
	return went
}

// set takes a new list in place of the old, unless it is the outcome of a compaction.
// The messages that are in both keep their first, full form.
func (l *geminiList) set(list []rawjson.Value) {
	if at := slices.IndexFunc(list, func(m rawjson.Value) bool { return summaryIn(m) != "" }); at >= 0 && l.replied {
		if _, opening := l.index[list[at].Get("id").Text()]; !opening {
			l.summaries[summaryIn(list[at])] = true
		}
		l.endCompaction()
		return
	}
	old, oldIndex := l.messages, l.index
	l.messages, l.ids, l.index, l.pendingSummary = nil, nil, map[string]int{}, -1
	for _, m := range list {
		if at, ok := oldIndex[m.Get("id").Text()]; ok {
			m, old[at] = old[at], rawjson.Value{}
		}
		l.put(m)
	}
	for _, m := range old {
		if m.Present() {
			l.origin.leftOut[abandonedMessage]++
		}
	}
}

// remove removes messages by their ids, unless it is a compaction that removes them.
func (l *geminiList) remove(ids rawjson.Value) {
	if l.endCompaction() {
		return
	}
	for id := range ids.Elements() {
		if at, ok := l.index[id.Text()]; ok && l.messages[at].Present() {
			l.messages[at] = rawjson.Value{}
			l.origin.leftOut[abandonedMessage]++
		}
	}
}

// endCompaction reports whether a summary was pending. If so it removes what was
// written with it: the model's acknowledgement, and copies of the latest messages.
func (l *geminiList) endCompaction() bool {
	if l.pendingSummary < 0 {
		return false
	}
	l.truncate(l.pendingSummary)
	return true
}

// summaryIn returns the text of a message that holds the agent's summary, or "".
func summaryIn(m rawjson.Value) string {
	text := strings.TrimSpace(firstText(geminiParts(m)))
	if isGeminiReply(m) || !strings.HasSuffix(text, "</state_snapshot>") {
		return ""
	}
	return text
}
