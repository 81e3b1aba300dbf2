package summarize

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// reply is what a response says, whichever API it came through.
type reply struct {
	// reason is why the model stopped, in the server's word. refusal is set if it would not answer.
	text, reason, refusal string
	// missing says that the response holds no reply. cut and calls say that something besides the
	// reason shows the reply to be incomplete, or to call a tool.
	missing, cut, calls bool
	// abandoned says that the server counted no token of output. When Ollama gives up on a reply, it sends
	// the text so far with such a count, and with no reason.
	abandoned bool
}

// These are the reasons that leave a reply usable, in lower case. They are not kept apart by API, because
// a gateway may pass on the word of the provider behind it.
var (
	finished   = []string{"", "stop", "completed", "end_turn", "stop_sequence", "eos", "eos_token"}
	cutOff     = []string{"length", "model_length", "max_tokens", "incomplete", "model_context_window_exceeded", "pause_turn", "continuation"}
	calledTool = []string{
		"tool_calls", "function_call", "tool_use", "malformed_tool_use", "malformed_function_call", "unexpected_tool_call", "too_many_tool_calls",
	}
)

// add takes in content, which is a string, a typed block or a list of such blocks.
func (r *reply) add(content rawjson.Value) {
	r.text += content.Text()
	for block := range content.Elements() {
		switch block.Get("type").Text() {
		case "text", "output_text":
			r.text += block.Get("text").Text()
		case "refusal":
			r.refusal = cmp.Or(block.Get("refusal").Text(), "no reason given")
		}
	}
}

func first(list rawjson.Value) rawjson.Value {
	for element := range list.Elements() {
		return element
	}
	return rawjson.Value{}
}

// read decodes the body of a successful response to p. A gateway may report a failure there,
// because it sent the status before the model began.
func read(provider winnow.Provider, p prompt, body []byte) (winnow.Summary, error) {
	if message := errorMember(body); message != "" {
		return winnow.Summary{}, fmt.Errorf("the server reports an error: %s", message)
	}
	v, err := rawjson.Parse(string(body))
	r := apis[provider].reply(v)
	usage, _ := wire.ParseUsage(provider, body) // No usage shows no cut.
	stoppedFor := func(reasons []string) bool { return slices.Contains(reasons, strings.ToLower(r.reason)) }
	switch {
	case err != nil:
		err = fmt.Errorf("the response is malformed: %w", err)
	case r.missing:
		err = errors.New("the response holds no reply")
	case r.refusal != "":
		err = fmt.Errorf("the model refused: %s", r.refusal)
	case !stoppedFor(finished) && !stoppedFor(cutOff) && !stoppedFor(calledTool):
		err = fmt.Errorf("the model was stopped: %s", r.reason)
	default:
		err = checkPrompt(p, usage)
	}
	if err != nil {
		return winnow.Summary{}, err
	}
	return winnow.Summary{
		Text: r.text, Usage: usage, ToolCall: r.calls || stoppedFor(calledTool),
		CutOff: r.cut || r.abandoned && r.reason == "" || stoppedFor(cutOff) || replyWasCut(p, usage),
	}, nil
}

// Open models think aloud between tags, and not every server takes that out of the reply. A tag
// in the middle of a line is left alone, since the model is more likely to be writing about it.
var (
	thought = regexp.MustCompile(`(?ms)^[ \t]*<think(?:ing)?>.*?(</think(?:ing)?>|\z)`)
	// thoughtEnd matches a closing tag. The reply has no opening tag if the chat template wrote it.
	thoughtEnd = regexp.MustCompile(`(?m)^</think>|</think>\r?$`)
)

// dropThinking removes the thinking from a summary. Thinking that never ends means that the
// reply was cut off.
func dropThinking(s winnow.Summary) winnow.Summary {
	if end := thoughtEnd.FindStringIndex(s.Text); end != nil && !strings.Contains(s.Text[:end[0]], "<think>") {
		s.Text = s.Text[end[1]:]
	}
	s.Text = strings.TrimSpace(thought.ReplaceAllStringFunc(s.Text, func(text string) string {
		s.CutOff = s.CutOff || thought.FindStringSubmatch(text)[1] == ""
		return ""
	}))
	return s
}
