package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/engine/state"
	"github.com/winnow/winnow/internal/engine/view"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/llm"
)

// AutoRecall has the fields of winnow.AutoRecall, which documents them.
type AutoRecall struct {
	Tokens         int
	SkipToolOutput bool
}

// Recall answers a call of the recall tool.
func (c *Conversation) Recall(ctx context.Context, arguments string) (string, error) {
	if c.shelf.Deleted() {
		return "", archive.ErrDeleted
	}
	// Another replica may have archived more. If the state cannot be read, the archive may still answer.
	s, err := c.snapshot(ctx)
	if err == nil {
		c.catchUp(ctx)
	}
	version := c.archiveVersion(&s)
	return archive.ForBatch(ctx, func(ctx context.Context) (string, error) { return c.searcher.Handle(ctx, version, arguments) })
}

// catchUp archives what the store could not take earlier.
func (c *Conversation) catchUp(ctx context.Context) {
	if c.shelf.CatchUp(ctx) {
		c.surprises.Add(1)
	}
}

// archiveVersion returns a number that changes whenever the archive may have changed.
func (c *Conversation) archiveVersion(s *state.State) int {
	return s.Commits + int(c.surprises.Load())<<20
}

// attach adds to a new message of the user's the removed passages that best match it. It comes after any
// compaction, so that it can find what that has just removed.
func (k *call) attach(ctx context.Context) error {
	setting := k.conv.config.AutoRecall
	if setting == nil {
		return nil
	}
	at := history.Unanswered(k.view.Messages)
	if at < 0 {
		return nil
	}
	earlier := slices.DeleteFunc(slices.Clone(k.pending.Attachments), func(a *view.Attachment) bool { return !k.view.Holds(a) })
	if n := len(earlier); n > 0 && earlier[n-1].At == at {
		k.report.Recalled = slices.Clone(earlier[n-1].Passages) // This is a retry.
		return nil
	}
	page := k.page()
	if page == "" || history.HasAttachment(&k.view.Messages[at]) {
		return nil
	}
	messages := history.Clone(k.view.Messages)
	history.MarkOutputs(messages)
	if at = history.Unanswered(messages); at < history.OpeningOf(messages).First {
		return nil // A tool wrote the message, or it is where the digest stands.
	}
	a, err := k.search(ctx, messages, at, page)
	if err != nil {
		return err
	}
	// That nothing was found is remembered only for a retry of this request.
	earlier = slices.DeleteFunc(earlier, func(e *view.Attachment) bool { return e.Text == "" || e.At == at })
	k.pending.Attachments, k.mustSave = append(earlier, a), true
	if k.look(k.pending.Checkpoints); k.over() {
		a.Text, a.Passages = "", nil
		k.look(k.pending.Checkpoints)
	}
	k.report.Recalled = slices.Clone(a.Passages)
	return nil
}

// framingTokens is room for what a provider puts between two parts of a message.
const framingTokens = 8

// search returns the attachment for the message at an index. The only error is the context's.
func (k *call) search(ctx context.Context, messages []llm.Message, at int, page string) (*view.Attachment, error) {
	searching := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		searching, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	setting, scale := k.conv.config.AutoRecall, k.calibration().Scale()
	found, err := k.conv.searcher.Attach(searching, recall.Question{
		Messages: messages, At: at, Page: page, Version: k.conv.archiveVersion(&k.pending), SkipOutputs: setting.SkipToolOutput, RecallTool: k.recallTool(),
		Budget: min(cmp.Or(setting.Tokens, recall.DefaultBudget(k.limit.Tokens)), k.limit.Tokens-k.size.Tokens-framingTokens),
		Count:  func(text string) int { return int(math.Ceil(scale * float64(k.conv.viewer.Meter().Text(text)))) },
	})
	if k.report.Warn(found.Warnings...); err != nil {
		found = recall.Attachment{}
		k.report.Warn(fmt.Errorf("winnow: nothing was recalled: %w", err))
	}
	var passages []compaction.Passage
	for _, p := range found.Passages {
		passages = append(passages, compaction.Passage{Ref: p.Ref, Source: string(p.Source), Name: p.Name, Step: p.Step, Tokens: p.Tokens})
	}
	return &view.Attachment{At: at, Hash: k.view.Chain.Prefix(at + 1), Text: found.Text, Passages: passages}, ctx.Err()
}

// page returns the reference of the newest catalog page of the view, or "" if nothing has been removed from it.
func (k *call) page() string {
	if at := k.view.Match.At; at.Page != "" || len(at.View) > 0 || history.OpeningOf(k.view.Messages).Digest == "" {
		return at.Page
	}
	return archive.Unknown // The caller has fed back a digest that no checkpoint accounts for.
}

// recallTool returns the name of the recall tool if the prompt offers it, and otherwise "".
func (k *call) recallTool() string {
	if slices.ContainsFunc(k.prompt.Tools, func(t llm.Tool) bool { return t.Name == recall.Name }) {
		return recall.Name
	}
	return ""
}
