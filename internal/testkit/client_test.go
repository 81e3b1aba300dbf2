package testkit_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/internal/testkit/gen"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

var promiseStrategies = []winnow.Compactor{strategies.Staged{}, strategies.Tiered{}, strategies.SlidingWindow{}}

// eachStrategy runs a test for each strategy that compacts.
func eachStrategy(t *testing.T, test func(*testing.T, winnow.Compactor)) {
	for _, s := range promiseStrategies {
		t.Run(strings.TrimPrefix(fmt.Sprintf("%T", s), "strategies."), func(t *testing.T) { test(t, s) })
	}
}

// harness calls a conversation with hand-built messages, or through request bodies.
type harness struct {
	t     *testing.T
	conv  *winnow.Conversation
	head  winnow.Prompt
	wired bool
	// manual asks for a compaction at the next call.
	manual bool
	// longJSON holds the long texts of JSON that have been given.
	longJSON map[string]bool
}

// exchange is one call of Fit.
type exchange struct {
	// given and sent are the messages as the harness and the provider would read them.
	given, sent []winnow.Message
	body        []byte
	report      winnow.Report
	tooLarge    *winnow.TooLargeError
}

func newHarness(t *testing.T, window int, s winnow.Compactor, head winnow.Prompt, opts *winnow.Options) *harness {
	conv, err := winnow.New(window, s, opts)
	require.NoError(t, err)
	return &harness{longJSON: map[string]bool{}, t: t, conv: conv, head: head}
}

func (h *harness) fit(history []winnow.Message) exchange {
	h.t.Helper()
	p, body := h.head, (*wire.Body)(nil)
	if p.Messages = history; h.wired {
		body = h.decode(h.encode(history))
		p.Messages = body.Prompt.Messages
	}
	before := copyOf(p.Messages)
	for _, part := range partsOf(before) {
		if len(part.Text) > 8000 && strings.Contains(part.Text, `\`) {
			h.longJSON[part.Text] = true
		}
	}
	fit := h.conv.Fit
	if h.manual {
		fit = func(ctx context.Context, p winnow.Prompt) (winnow.Result, error) { return h.conv.Compact(ctx, p, "") }
	}
	res, err := fit(h.t.Context(), p)
	x := exchange{given: p.Messages, sent: res.Messages, report: res.Report}
	if !errors.As(err, &x.tooLarge) {
		require.NoError(h.t, err)
	}
	require.True(h.t, slices.EqualFunc(before, p.Messages, identical), "the input was modified")
	for _, w := range res.Report.Warnings {
		require.NotErrorAs(h.t, w, new(*winnow.RuleError))
		require.NotContains(h.t, w.Error(), "panicked")
	}
	if h.wired {
		x.body, err = body.Encode(res.Messages)
		require.NoError(h.t, err)
		x.sent = h.decode(x.body).Prompt.Messages
	}
	return x
}

// play fits every request of a history, and returns the last.
func (h *harness) play(history []winnow.Message, each func(exchange)) (last exchange) {
	h.t.Helper()
	for _, n := range gen.Requests(history) {
		if last = h.fit(history[:n]); each != nil {
			each(last)
		}
	}
	return last
}

// promiseFormats has the key of each format's list of messages, and its path.
var promiseFormats = map[winnow.Provider][2]string{
	winnow.OpenAIChat: {"messages", "/chat/completions"}, winnow.OpenAIResponses: {"input", "/responses"},
	winnow.Anthropic: {"messages", "/messages"}, winnow.Gemini: {"contents", "/model:generateContent"},
	winnow.Ollama: {"messages", "/api/chat"}, winnow.BedrockConverse: {"messages", "/model/model/converse"},
}

func (h *harness) encode(messages []winnow.Message) []byte {
	messages = copyOf(messages)
	for i := range messages {
		messages[i].Data = nil
		for j := range messages[i].Parts {
			messages[i].Parts[j].Data = nil
		}
	}
	body, err := h.decode(fmt.Appendf(nil, `{"model":%q,%q:[]}`, h.head.Model, promiseFormats[h.head.Provider][0])).Encode(messages)
	require.NoError(h.t, err)
	return body
}

func (h *harness) decode(body []byte) *wire.Body {
	b, err := wire.Decode(body, &wire.Options{Format: h.head.Provider, Classify: func(_ int, m winnow.Message) (marks wire.Marks) {
		for _, p := range m.Parts {
			marks.Pinned = marks.Pinned || strings.HasPrefix(p.Text, gen.PinPrefix)
			marks.Nudge = marks.Nudge || strings.HasPrefix(p.Text, gen.NudgePrefix)
			if strings.HasPrefix(p.ID, gen.PendingPrefix) {
				marks.Pending = append(marks.Pending, p.ID)
			}
		}
		return marks
	}})
	require.NoError(h.t, err)
	return b
}

// refusal returns what an independent provider has against messages, or "".
func (h *harness) refusal(messages []winnow.Message) string {
	reply := httptest.NewRecorder()
	req := httptest.NewRequest(http.MethodPost, promiseFormats[h.head.Provider][1], strings.NewReader(string(h.encode(messages))))
	if testkit.NewProvider(testkit.Script{Window: 1 << 30}).ServeHTTP(reply, req); reply.Code == http.StatusOK {
		return ""
	}
	return reply.Body.String()
}

// recall reads a whole text through the tool's handler, page by page.
func (h *harness) recall(ref string) (text string, found bool) {
	for arguments, more := fmt.Sprintf(`{"ref":%q}`, ref), true; more; {
		reply, err := h.conv.Recall(h.t.Context(), arguments)
		require.NoError(h.t, err)
		header, page, _ := strings.Cut(reply, "\n")
		if !strings.HasPrefix(header, "ref "+ref+", lines") {
			return "", false
		}
		text += page
		_, arguments, more = strings.Cut(header, "; next: ")
	}
	// Long JSON is paged as the lines that it encodes.
	for raw := range h.longJSON {
		if refOf(raw) == ref && plaintext.PassagesOf(raw).Readable(raw) == text {
			return raw, true
		}
	}
	return text, true
}

func refOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

func copyOf(messages []winnow.Message) []winnow.Message {
	out := make([]winnow.Message, len(messages))
	for i, m := range messages {
		out[i], out[i].Parts = m, nil
		for _, p := range m.Parts {
			p.Media = slices.Clone(p.Media)
			out[i].Parts = append(out[i].Parts, p)
		}
	}
	return out
}

// alike reports whether a provider would read two parts the same.
func alike(p, q winnow.Part) bool {
	return p.Kind == q.Kind && p.Text == q.Text && p.ID == q.ID && p.Name == q.Name && p.Signature == q.Signature &&
		p.Error == q.Error && slices.Equal(p.Media, q.Media)
}

func readsAlike(a, b winnow.Message) bool {
	return a.Role == b.Role && slices.EqualFunc(a.Parts, b.Parts, alike)
}

// identical also compares the marks and the harness's data.
func identical(a, b winnow.Message) bool {
	return readsAlike(a, b) && a.Pinned == b.Pinned && a.Nudge == b.Nudge && a.ToolOutput == b.ToolOutput && a.Data == b.Data &&
		slices.EqualFunc(a.Parts, b.Parts, func(p, q winnow.Part) bool {
			return p.Pinned == q.Pinned && p.Pending == q.Pending && p.Ref == q.Ref && p.Data == q.Data
		})
}

func requireAlike(t *testing.T, want, got []winnow.Message, why string, args ...any) {
	t.Helper()
	if !slices.EqualFunc(want, got, readsAlike) {
		at := 0
		for at < min(len(want), len(got)) && readsAlike(want[at], got[at]) {
			at++
		}
		t.Fatalf("%s: message %d differs\nwant:%s\n\ngot:%s", fmt.Sprintf(why, args...), at, sketch(want), sketch(got))
	}
}

func partsOf(messages []winnow.Message, kinds ...winnow.Kind) (parts []winnow.Part) {
	for _, m := range messages {
		for _, p := range m.Parts {
			if len(kinds) == 0 || slices.Contains(kinds, p.Kind) {
				parts = append(parts, p)
			}
		}
	}
	return parts
}

func textOf(messages []winnow.Message) string {
	var b strings.Builder
	for _, p := range partsOf(messages) {
		b.WriteString(p.Text + "\n")
	}
	return b.String()
}

// sketch shows a history with a line to each message.
func sketch(messages []winnow.Message) string {
	var b strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&b, "\n%s", m.Role)
		for _, p := range m.Parts {
			fmt.Fprintf(&b, " | %s %s %.24q %dB", p.Kind, p.ID, p.Text, len(p.Text))
		}
	}
	return b.String()
}
