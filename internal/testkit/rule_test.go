package testkit_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
	"github.com/winnow/winnow/transport"
	"github.com/winnow/winnow/wire"
)

// These tests hold the library to one rule: a request has no conversation text that the caller's present
// history lacks. Every message carries a mark of its own, and two users edit, rewind and fork their histories.

var markPattern = regexp.MustCompile(`MARK-\d+-X`)

// editor makes marked messages, and changes histories at random.
type editor struct {
	*rand.Rand
	marks int
}

// text returns so many lines, with a mark at the start, in the middle and at the end.
func (e *editor) text(lines int) string {
	var b strings.Builder
	for i := range lines {
		if i == 0 || i == lines/2 || i == lines-1 {
			e.marks++
			fmt.Fprintf(&b, "The locker code is MARK-%d-X.\n", e.marks)
		} else {
			fmt.Fprintf(&b, "The %s on route %d is fine.\n", []string{"weather", "bridge", "ferry"}[e.IntN(3)], e.IntN(50))
		}
	}
	return b.String()
}

// grow adds a step.
func (e *editor) grow(h msgs) msgs {
	if e.IntN(2) == 0 {
		return append(h, winnow.Assistant(e.text(25)), winnow.User(e.text(1)))
	}
	arguments, _ := json.Marshal(map[string]string{"command": "cat " + e.text(1)})
	id := fmt.Sprint("c", e.marks)
	return append(h, winnow.Assistant("", winnow.Call(id, "bash", string(arguments))), winnow.ToolResult(id, e.text(20+e.IntN(80))))
}

// change returns a history as a user or a harness might leave it. Other is another user's.
func (e *editor) change(h, other msgs) msgs {
	steps := winnow.OutlineOf(h).Steps
	if len(steps) < 4 {
		return h
	}
	h = slices.Clone(h)
	step := steps[e.IntN(len(steps)-1)]
	rewrite := func(i int, edit func(string) string) {
		h[i].Parts = slices.Clone(h[i].Parts)
		if p := &h[i].Parts[0]; p.Kind != winnow.KindCall {
			p.Text = edit(p.Text)
		}
	}
	switch e.IntN(9) {
	case 0:
		return slices.Delete(h, step.Start, step.End)
	case 1:
		if h[step.End-1].Role == winnow.RoleUser {
			return slices.Delete(h, step.End-1, step.End)
		}
	case 2:
		rewrite(step.Start+e.IntN(step.End-step.Start), func(string) string { return e.text(2) })
	case 3:
		rewrite(step.End-1, func(text string) string { return markPattern.ReplaceAllString(text, "[removed]") })
	case 4:
		rewrite(step.End-1, func(text string) string { return text[:strings.IndexByte(text+"\n", '\n')] })
	case 5:
		return slices.Delete(h, steps[0].Start, steps[e.IntN(3)].End)
	case 6:
		rewrite(1, func(string) string { return e.text(1) })
	case 7:
		return h[:steps[len(steps)-2-e.IntN(min(len(steps)-1, 12))].End]
	case 8:
		if theirs := winnow.OutlineOf(other).Steps; len(theirs) > 4 {
			return slices.Concat(h[:2], other[theirs[e.IntN(3)].End:])
		}
	}
	return h
}

// strayMarks returns the marks in a text that a history lacks.
func strayMarks(text string, h msgs) (stray []string) {
	held := map[string]bool{}
	for _, p := range partsOf(h) {
		for _, mark := range markPattern.FindAllString(p.Text, -1) {
			held[mark] = true
		}
	}
	for _, mark := range markPattern.FindAllString(strings.ToUpper(text), -1) {
		if !held[mark] {
			stray = append(stray, mark)
		}
	}
	return stray
}

func allText(messages msgs) string {
	var b strings.Builder
	for _, p := range partsOf(messages) {
		b.WriteString(p.Text + "\n")
	}
	return b.String()
}

// markSummarizer repeats some of the marks that it is shown, in its own words.
var markSummarizer = winnow.SummarizerFunc(func(_ context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	marks := markPattern.FindAllString(strings.ToUpper(req.User), -1)
	text := "They spoke of lockers:"
	for i := 0; i < len(marks); i += len(marks)/12 + 1 {
		text += " one opens with " + strings.ToLower(marks[i]) + ","
	}
	return winnow.Summary{Text: text + " and that is all."}, nil
})

// stored returns all that a store holds, with the texts of its checkpoints decoded.
func stored(t *testing.T, s winnow.Store) string {
	var b strings.Builder
	ids, err := s.List(t.Context(), "")
	require.NoError(t, err)
	for _, id := range ids {
		state, err := s.Load(t.Context(), id)
		require.NoError(t, err)
		refs, err := s.Refs(t.Context(), id)
		require.NoError(t, err)
		b.Write(state)
		for _, ref := range refs {
			text, err := s.Get(t.Context(), id, ref)
			require.NoError(t, err)
			b.WriteString(text + "\n")
		}
	}
	for _, match := range regexp.MustCompile(`"text":"([^"]*)"`).FindAllStringSubmatch(b.String(), -1) {
		text, _ := base64.StdEncoding.DecodeString(match[1])
		b.Write(text)
	}
	return b.String()
}

// eachSetting runs a test with and without a summariser, a store and automatic recall.
func eachSetting(t *testing.T, test func(*testing.T, *editor, winnow.Options)) {
	for seed := range testkit.SoakSize(8, 48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			opts := winnow.Options{
				Policy: winnow.Policy{MinSpan: -1, Cooldown: -1}, Counter: tokens.CounterFunc(func(text string) int { return len(text) / 4 }),
			}
			if seed&1 != 0 {
				opts.Summarizers.Main = markSummarizer
			}
			if seed&2 != 0 {
				opts.Store = &store.Memory{}
			}
			if seed&4 != 0 {
				opts.AutoRecall = &winnow.AutoRecall{}
			}
			test(t, &editor{Rand: rand.New(rand.NewPCG(uint64(seed), 19))}, opts)
		})
	}
}

// playEdits has two users take turns at making requests. The second is often idle, so that the first has
// time to build on a compaction.
func playEdits(e *editor, send func(user int, h msgs)) {
	var users [2]msgs
	for i := range users {
		users[i] = msgs{winnow.System("You help."), winnow.User(e.text(1))}
	}
	for range 110 {
		user := e.IntN(8) / 7
		h := e.grow(slices.Clip(users[user]))
		if e.IntN(4) == 0 || user == 1 {
			h = e.change(h, users[1-user])
		}
		users[user] = h
		send(user, h)
	}
}

const ruleWindow = 6000

func TestAConversationSendsAndKeepsNothingThatItsHistoryLacks(t *testing.T) {
	eachSetting(t, func(t *testing.T, e *editor, opts winnow.Options) {
		opts.ID = "shared"
		strategy := []winnow.Compactor{strategies.Staged{}, strategies.Staged{}, strategies.Tiered{}}[e.IntN(3)]
		var c *winnow.Conversation
		compactions := 0
		playEdits(e, func(_ int, h msgs) {
			var err error
			if c == nil || opts.Store != nil && e.IntN(10) == 0 {
				c, err = winnow.New(ruleWindow, strategy, &opts)
				require.NoError(t, err)
			}
			res, err := c.Fit(t.Context(), winnow.Prompt{Messages: h, Tools: []winnow.Tool{winnow.RecallTool()}})
			require.NoError(t, err)
			require.Empty(t, strayMarks(allText(res.Messages), h), "in the request; %v", res.Report)
			require.Equal(t, h[len(h)-1].Parts[0].Text, res.Messages[len(res.Messages)-1].Parts[0].Text)

			found, err := c.Recall(t.Context(), `{"search":"locker code"}`)
			require.NoError(t, err)
			require.Empty(t, strayMarks(found, h), "in the recall tool's answer")
			if res.Report.Decision == winnow.Compacted {
				if compactions++; opts.Store != nil {
					require.Empty(t, strayMarks(stored(t, opts.Store), h), "in the store; %v", res.Report)
				}
			}
		})
		require.Greater(t, compactions, 5)
	})
}

func TestTheTransportSendsNothingThatARequestLacks(t *testing.T) {
	eachSetting(t, func(t *testing.T, e *editor, opts winnow.Options) {
		tr, err := transport.New(transport.Options{Window: ruleWindow, Conversation: opts})
		require.NoError(t, err)
		defer tr.Close()
		empty, err := wire.Decode([]byte(`{"model":"gpt-4o","messages":[]}`), nil)
		require.NoError(t, err)
		named, compactions := e.IntN(3), 0
		playEdits(e, func(user int, h msgs) {
			ctx := t.Context()
			if named > 0 {
				ctx = transport.WithID(ctx, fmt.Sprint("chat ", user*(named-1)))
			}
			body, err := empty.Encode(h)
			require.NoError(t, err)
			call, err := tr.Fit(ctx, transport.Request{Body: body})
			require.NoError(t, err)
			require.Empty(t, strayMarks(string(call.Body), h), "%v", call.Event.Report)
			if call.Event.Report.Decision == winnow.Compacted {
				compactions++
			}
		})
		require.Greater(t, compactions, 5)
	})
}
