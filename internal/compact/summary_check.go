package compact

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// maxTokenBytes is far more bytes than a token of prose has. If a reply seems too long even at that
// rate, its size is checked first, which spares it the slower checks.
const maxTokenBytes = 64

// accept returns a reply as a block of notes, or says why it is of no use. Source
// is the size in tokens of the text that it would replace.
func (w *writer) accept(reply llm.Summary, mark string, source int) (block, error) {
	switch {
	case reply.ToolCall:
		return block{}, errors.New("the reply is a tool call, not a summary")
	case reply.CutOff:
		return block{}, errors.New("the summary was cut off")
	case len(reply.Text)/maxTokenBytes > w.longestReply():
		if err := w.checkSize(w.Count(reply.Text), source); err != nil {
			return block{}, err
		}
	}
	text := unframe(strings.ToValidUTF8(reply.Text, "\uFFFD"), mark)
	b := w.block(notes, plaintext.Redact(strings.TrimSpace(text)))
	b.source = source
	switch {
	case isBlank(b.text):
		return block{}, errors.New("the summary is blank")
	case isToolCall(b.text):
		return block{}, errors.New("the reply is a tool call written as text, not a summary")
	}
	if err := w.checkSize(b.tokens, source); err != nil {
		return block{}, err
	}
	return b, nil
}

func (w *writer) checkSize(tokens, source int) error {
	switch {
	case tokens >= source:
		return fmt.Errorf("the summary is no smaller than its input: %d tokens for %d", tokens, source)
	case tokens > w.longestReply():
		return fmt.Errorf("the summary is too long: %d tokens, where %d were asked for", tokens, w.MaxTokens)
	}
	return nil
}

// unframe removes the prompt's tags, which models like to put around a reply.
func unframe(text, mark string) string {
	for _, k := range []kind{task, notes, transcript, current} {
		tag := string(k) + "-" + mark + ">"
		text = strings.NewReplacer("<"+tag, "", "</"+tag, "").Replace(text)
	}
	return text
}

// filler holds the words of a reply that repeats the headings and puts nothing under them.
var filler = map[string]bool{
	"goal": true, "constraints": true, "decisions": true, "done": true, "cancelled": true, "open": true,
	"none": true, "nothing": true, "null": true, "n": true, "a": true,
}

// isBlank reports whether a text has no words beyond the headings and "none".
func isBlank(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !filler[strings.ToLower(word)] {
			return false
		}
	}
	return true
}

var (
	// callStart matches a line that opens a tool call in the syntax of some model's template. A
	// server passes such a call on as text if the request offered no tools.
	callStart = regexp.MustCompile(`(?im)^\s*(?:` +
		`<(?:\w+:)?(?:tool_calls?|tool_use|tool_code|function_calls?|function=|invoke )|` +
		`<[|｜](?:tool|python_tag|DSML)|\[TOOL_(?:CALLS|REQUEST)\]|` +
		"```(?:tool_\\w+|\\w*bash\\w*|sh|shell)\\s|" +
		`(?:\[\s*)?\{\s*"(?:name|tool|tool_name|tool_calls|function|function_?call|type|id|command)"\s*:)`)
	heading = regexp.MustCompile(`(?im)^\W*(?:goal|constraints|decisions|done|cancell?ed|open)[*_ ]*(?::|$)`)
)

// maxLeadIn is the most bytes that may come before a call, as when the model announces it in a
// sentence.
const maxLeadIn = 200

// isToolCall reports whether a text is a call, rather than notes that quote one.
func isToolCall(text string) bool {
	at := callStart.FindStringIndex(text)
	return at != nil && at[0] <= maxLeadIn && !heading.MatchString(text)
}
