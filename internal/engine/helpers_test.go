package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/tokens"
)

// A step of historyOf is a little over 1% of window, so historyOf(n) is at
// a little over n%.
const window = 100_000

// secret is in every message, and must be in no log or ledger.
const secret = "marmalade"

var quarterCounter = tokens.CounterFunc(func(text string) int { return len(text) / 4 })

func outputOf(step int) string {
	return strings.Repeat(fmt.Sprintf("%s from step %04d, and so forth.\n", secret, step), 100)[:3950]
}

func stepsBetween(from, to int) (messages []winnow.Message) {
	for i := from; i < to; i++ {
		id := fmt.Sprint("c", i)
		messages = append(messages, winnow.Assistant("", winnow.Call(id, "probe", fmt.Sprintf(`{"%s":%d}`, secret, i))), winnow.ToolResult(id, outputOf(i)))
	}
	return messages
}

func historyOf(steps int) []winnow.Message {
	return append([]winnow.Message{winnow.System("Be brief."), winnow.User("Find the " + secret + ".")}, stepsBetween(0, steps)...)
}

func promptOf(steps int) winnow.Prompt { return winnow.Prompt{Messages: historyOf(steps)} }

func sizeOf(p winnow.Prompt) int {
	m := winnow.NewMeter(p, quarterCounter)
	return m.Overhead() + m.Messages(p.Messages...)
}

// textOf is all that a model would read in messages.
func textOf(messages []winnow.Message) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			fmt.Fprintln(&b, m.Role, p.Kind, p.ID, p.Text, p.Signature, len(p.Media))
		}
	}
	return b.String()
}

func countKind(messages []winnow.Message, kind winnow.Kind) (n int) {
	for _, m := range messages {
		for _, p := range m.Parts {
			if p.Kind == kind {
				n++
			}
		}
	}
	return n
}

// folding is a strategy with no tuning in it. From half the window it drops the
// oldest steps, and has them summarized if there is a model.
type folding struct {
	// steps is how many it drops. Zero means as many as meets the target.
	steps int
	// blind makes it do nothing without a summary.
	blind bool

	runs atomic.Int32
	last atomic.Pointer[winnow.Request]
}

func (*folding) Threshold() float64 { return 0.5 }

func (s *folding) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	s.runs.Add(1)
	s.last.Store(&req)
	if !req.Force && req.Budget.Ratio() < s.Threshold() {
		return winnow.Result{Messages: req.Messages}, nil
	}
	const digestRoom = 500
	n, used := 0, req.Budget.Used+digestRoom
	for _, step := range winnow.OutlineOf(req.Messages).Steps {
		if n > 0 && (n == s.steps || s.steps == 0 && used <= req.Target) {
			break
		}
		n, used = n+1, used-req.Meter.Messages(req.Messages[step.Start:step.End]...)
	}
	messages, dropped := req.Drop(digestRoom, func(step int) bool { return step < n })
	res := winnow.Result{Messages: messages, Report: winnow.Report{Phase: 1}}
	if model := req.Summarizers.Main; model != nil && slices.Contains(dropped, true) {
		reply, err := model.Summarize(ctx, winnow.SummaryRequest{System: req.Summarizers.Instructions})
		if err == nil {
			res.Messages, res.Report.Summarized = winnow.WithDigest(messages, reply.Text), true
		} else {
			res.Report.Warnings = []error{err}
		}
	}
	if s.blind && !res.Report.Summarized {
		res.Messages = req.Messages
	}
	return res, nil
}

// fakeModel never gives the same summary twice, so that a second call shows.
type fakeModel struct {
	// gate, if set, holds every call until it is closed.
	gate chan struct{}
	err  error

	calls atomic.Int32
	asked atomic.Pointer[winnow.SummaryRequest]
}

func slowModel() *fakeModel { return &fakeModel{gate: make(chan struct{})} }

func (m *fakeModel) Summarize(ctx context.Context, req winnow.SummaryRequest) (winnow.Summary, error) {
	n := m.calls.Add(1)
	m.asked.Store(&req)
	if m.gate != nil {
		select {
		case <-m.gate:
		case <-ctx.Done():
			return winnow.Summary{}, ctx.Err()
		}
	}
	return winnow.Summary{Text: fmt.Sprintf("Summary number %d of the hunt for %s.", n, secret)}, m.err
}

func (m *fakeModel) only() winnow.Summarizers { return winnow.Summarizers{Main: m} }

var errDown = errors.New("connection refused")

// flakyStore is a memory store that can go down, and counts its saves.
type flakyStore struct {
	store.Memory
	down  atomic.Bool
	saves atomic.Int32
	// onLoad runs at the start of each load.
	onLoad func()
}

func (s *flakyStore) Load(ctx context.Context, id string) ([]byte, error) {
	if s.onLoad != nil {
		s.onLoad()
	}
	if s.down.Load() {
		return nil, errDown
	}
	return s.Memory.Load(ctx, id)
}

func (s *flakyStore) Swap(ctx context.Context, id string, old, next []byte) error {
	if s.down.Load() {
		return errDown
	}
	s.saves.Add(1)
	return s.Memory.Swap(ctx, id, old, next)
}

func (s *flakyStore) Put(ctx context.Context, id string, texts map[string]string) error {
	if s.down.Load() {
		return errDown
	}
	return s.Memory.Put(ctx, id, texts)
}

const chatID = "chat"

func (s *flakyStore) saved(t testing.TB) []byte {
	data, err := s.Memory.Load(t.Context(), chatID)
	require.NoError(t, err)
	return data
}

// storeHolding returns a store that holds data as the state.
func storeHolding(t testing.TB, data []byte) *flakyStore {
	s := &flakyStore{}
	require.NoError(t, s.Memory.Swap(t.Context(), chatID, nil, data))
	return s
}

// conversation is a conversation whose calls must succeed.
type conversation struct {
	*winnow.Conversation
	t testing.TB
}

func newConversation(t testing.TB, strategy winnow.Compactor, opts winnow.Options) conversation {
	t.Helper()
	opts.Counter = quarterCounter
	if opts.Store != nil && opts.ID == "" {
		opts.ID = chatID
	}
	c, err := winnow.New(window, strategy, &opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return conversation{c, t}
}

func (c conversation) fit(p winnow.Prompt) winnow.Result {
	c.t.Helper()
	res, err := c.Fit(c.t.Context(), p)
	require.NoError(c.t, err)
	require.LessOrEqual(c.t, res.Report.After, res.Report.Window)
	return res
}

func (c conversation) expect(want winnow.Decision, p winnow.Prompt) winnow.Result {
	c.t.Helper()
	res := c.fit(p)
	require.Equal(c.t, want, res.Report.Decision, res.Report.String())
	return res
}

func (c conversation) endTurn(want winnow.Decision, p winnow.Prompt, end winnow.TurnEnd) winnow.Report {
	c.t.Helper()
	report, err := c.EndTurn(c.t.Context(), p, end)
	require.NoError(c.t, err)
	require.Equal(c.t, want, report.Decision, report.String())
	return report
}

func (c conversation) set(edit func(*winnow.Policy)) {
	c.t.Helper()
	require.NoError(c.t, c.Configure(c.t.Context(), edit))
}

func (c conversation) say(args string) string { return c.Command(c.t.Context(), args) }

func (c conversation) status() winnow.Status {
	c.t.Helper()
	st, err := c.Status(c.t.Context())
	require.NoError(c.t, err)
	return st
}

func (c conversation) ledger() []winnow.Entry {
	c.t.Helper()
	entries, err := c.Ledger(c.t.Context())
	require.NoError(c.t, err)
	return entries
}

// runs returns the ledger as "reason status" lines.
func (c conversation) runs() (lines []string) {
	c.t.Helper()
	for _, e := range c.ledger() {
		lines = append(lines, fmt.Sprint(e.Reason, " ", e.Status))
	}
	return lines
}

// fitLater starts a Fit, and returns the function that waits for it.
func (c conversation) fitLater(ctx context.Context, p winnow.Prompt) func() (winnow.Result, error) {
	var (
		wg  sync.WaitGroup
		res winnow.Result
		err error
	)
	wg.Go(func() { res, err = c.Fit(ctx, p) })
	return func() (winnow.Result, error) {
		wg.Wait()
		return res, err
	}
}

func requireTooLarge(t testing.TB, err error) *winnow.TooLargeError {
	t.Helper()
	var tooLarge *winnow.TooLargeError
	require.ErrorAs(t, err, &tooLarge)
	return tooLarge
}

// withThinking returns messages with signed reasoning at the start of each reply.
func withThinking(messages []winnow.Message) []winnow.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if m.Role == winnow.RoleAssistant {
			thought := winnow.Part{Kind: winnow.KindReasoning, Text: "Hm.", Signature: "sealed-" + m.Parts[0].ID}
			messages[i].Parts = append([]winnow.Part{thought}, m.Parts...)
		}
	}
	return messages
}
