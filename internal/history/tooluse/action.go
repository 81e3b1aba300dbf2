package tooluse

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// Action is a tool call that a model has written as text.
type Action struct {
	Tool, Arguments string
	// Remark is what the reply says before the action.
	Remark string
	// Shell says that the action is a fenced shell command. Replies to people hold those too, so
	// one proves little by itself.
	Shell bool
}

var (
	reactAction = regexp.MustCompile(`(?s)^[ \t]*(\w[\w.-]*)[ \t]*(?:\n+Action Input:(.*)|\[(.*)\]\s*)$`)
	closingTag  = regexp.MustCompile(`</([A-Za-z][\w:-]{0,63})>$`)
	childTag    = regexp.MustCompile(`<(\w+)(?:=([\w-]+)| name="([\w-]+)")?>`)
)

// ActionIn returns the action in a reply's text. It knows a fenced shell command, ReAct's "Action:"
// line, and an XML element that ends the reply.
func ActionIn(reply string) (Action, bool) {
	reply = strings.TrimSpace(reply)
	if a, ok := elementAction(reply); ok {
		return a, true
	}
	if at := strings.LastIndex(reply, "Action:"); at == 0 || at > 0 && reply[at-1] == '\n' {
		a := Action{Tool: "action", Arguments: strings.TrimSpace(reply[at+len("Action:"):]), Remark: reply[:at]}
		if m := reactAction.FindStringSubmatch(a.Arguments); m != nil {
			a.Tool, a.Arguments = m[1], strings.TrimSpace(m[2]+m[3])
		}
		return a, true
	}
	if command := FencedCommand(reply); command != "" {
		remark, _, _ := strings.Cut(reply, "```")
		return Action{Tool: "bash", Arguments: object(map[string]string{"command": command}), Remark: remark, Shell: true}, true
	}
	return Action{}, false
}

// elementAction reads <tool><key>value</key></tool>, and <function=tool><parameter=key>… as well.
func elementAction(reply string) (Action, bool) {
	const longestTag = 70
	if !strings.HasSuffix(reply, ">") {
		return Action{}, false
	}
	closing := closingTag.FindStringSubmatch(reply[max(len(reply)-longestTag, 0):])
	if closing == nil {
		return Action{}, false
	}
	at := max(strings.LastIndex(reply, "<"+closing[1]+">"), strings.LastIndex(reply, "<"+closing[1]+"="))
	if at < 0 {
		return Action{}, false
	}
	opening, inner, _ := strings.Cut(strings.TrimSuffix(reply[at:], closing[0]), ">")
	_, named, _ := strings.Cut(opening, "=")
	a := Action{Tool: cmp.Or(named, closing[1]), Arguments: strings.TrimSpace(inner), Remark: reply[:at]}
	fields := map[string]string{}
	for child := childTag.FindStringSubmatch(inner); child != nil; child = childTag.FindStringSubmatch(inner) {
		_, inner, _ = strings.Cut(inner, child[0])
		var value string
		value, inner, _ = strings.Cut(inner, "</"+child[1]+">")
		fields[cmp.Or(child[2], child[3], child[1])] = strings.Trim(value, "\n")
	}
	if len(fields) > 0 {
		a.Arguments = object(fields)
	}
	return a, true
}

func object(fields map[string]string) string {
	data, _ := json.Marshal(fields) // Strings always encode.
	return string(data)
}
