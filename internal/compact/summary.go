package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// SummaryJob is one summary to write.
type SummaryJob struct {
	Model llm.SummarizerFunc
	// Own is the conversation's own model, or nil. It is asked first, with History, which is all that the
	// summary is to cover.
	Own     llm.Summarizer
	History []llm.Message
	// Previous is the summary of all that came before Steps, if there is one.
	Previous string
	// Steps holds the original text of each step, oldest first.
	Steps []string
	// Goal is the first user input, and Hint says what the agent is doing now. They are given to
	// the model only as background, and long ones are shortened.
	Goal, Hint string
	// Instructions say what to attend to. They are the caller's own words, and
	// the only text of the job that the model is told to follow.
	Instructions string
	// MaxTokens is the size to aim for. A summary may run over by half.
	MaxTokens int
	// Window is the model's context window in tokens, which must hold its output too.
	Window int
	// Timeout bounds all the calls together. Zero means 2 minutes.
	Timeout time.Duration
	// Count returns the tokens in a text. It is called concurrently.
	Count func(string) int
}

const (
	// mostCalls is the most segments that a history is split into. All of them are summarised at once, so
	// that the agent waits for that round and one merge.
	mostCalls      = 16
	defaultTimeout = 2 * time.Minute
	// minRoom is the fewest tokens, for input and output, that are worth a call.
	minRoom = 400
	// leastNotes is the fewest tokens that are asked for in the notes on a segment.
	leastNotes = 150
)

// Summarize returns one summary of the previous summary and the steps, and reports whether it covers all of
// the job's History instead. It makes one call if the steps fit the window, and otherwise summarises segments
// and merges the results. The first bad reply from Model ends the job, and nothing is tried twice.
//
// If ctx ends, Summarize returns ctx.Err() at once, even if the model has not returned. If the job's
// own Timeout passes, the error is an ordinary one, so that the caller can tell the two apart.
func Summarize(ctx context.Context, job SummaryJob) (text string, ofHistory bool, err error) {
	timeout := cmp.Or(max(job.Timeout, 0), defaultTimeout)
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if job.Own != nil {
		text, err = (&writer{SummaryJob: job}).continueHistory(timed)
		ofHistory = err == nil
	}
	if !ofHistory {
		var w *writer
		if w, err = newWriter(job); err == nil {
			text, err = w.write(timed)
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", false, ctx.Err()
	case err != nil && timed.Err() != nil:
		return "", false, fmt.Errorf("the summarizer timed out after %v", timeout)
	}
	return text, ofHistory, err
}

// continueHistory asks the conversation's own model for the summary in one more message.
func (w *writer) continueHistory(ctx context.Context) (string, error) {
	w.Model = w.Own.Summarize
	reply, err := w.ask(ctx, llm.SummaryRequest{History: w.History, User: w.followUp(), MaxTokens: w.outputLimit()})
	if err != nil {
		return "", err
	}
	summary, err := w.accept(reply, costliestMark, math.MaxInt)
	return summary.text, err
}

// writer carries out a job.
type writer struct {
	SummaryJob
	// secrets keeps credentials from the model, which may be another vendor's.
	secrets plaintext.Secrets
	// room is the tokens that one call has for its blocks and its reply together.
	room int
	// frame is the tokens in the tags around one block.
	frame int
}

func newWriter(job SummaryJob) (*writer, error) {
	if job.Model == nil || job.Count == nil || job.MaxTokens <= 0 {
		return nil, errors.New("a summary needs a model, a counter and a size above zero")
	}
	w := &writer{SummaryJob: job}
	w.secrets.Learn(w.Goal, w.Hint, w.Previous)
	w.secrets.Learn(w.Steps...)
	w.MaxTokens = min(w.MaxTokens, w.Window)
	w.Goal = w.shorten(w.secrets.Hide(w.Goal), min(maxGoal, w.Window/16))
	w.Hint = w.shorten(w.secrets.Hide(w.Hint), min(maxHint, w.Window/32))
	w.frame = w.Count(framed(transcript, costliestMark, ""))
	system, user := w.prompt(nil, costliestMark, w.MaxTokens, false)
	// A sixteenth is spare, since the model's tokenizer is not ours and its chat
	// template adds a little.
	overhead := w.Count(system) + w.Count(user) + w.Window/16
	w.room = w.Window - overhead
	if least := minRoom + 10*w.frame; w.room < least {
		return nil, fmt.Errorf("the summarizer's window of %d tokens is too small: it needs %d", w.Window, overhead+least)
	}
	return w, nil
}

// outputLimit returns the limit that the model is given. It is a little over the aim, so that a
// summary of about the right size is not cut off.
func (w *writer) outputLimit() int { return w.MaxTokens + w.MaxTokens/4 }

// longestReply returns the most tokens that are accepted in a reply. It is above the output limit,
// because we may count more tokens than the model does.
func (w *writer) longestReply() int { return w.MaxTokens + w.MaxTokens/2 }

// capacity returns the tokens that one call has for its blocks and their frames.
func (w *writer) capacity() int { return w.room - w.outputLimit() }

func (w *writer) write(ctx context.Context) (string, error) {
	var earlier, steps []block
	if strings.TrimSpace(w.Previous) != "" {
		earlier = []block{w.block(notes, w.secrets.Hide(w.Previous))}
	}
	for _, step := range w.Steps {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if strings.TrimSpace(step) != "" {
			steps = append(steps, w.block(transcript, w.secrets.Hide(step)+"\n\n"))
		}
	}
	all := slices.Concat(earlier, join(steps))
	if len(all) == 0 {
		return "", errors.New("there is nothing to summarize")
	}
	if !w.fits(all) {
		// If a summary aims for a fifth of the room, one call can always read two and write a
		// third. Every round of merging then leaves fewer of them.
		w.MaxTokens = min(w.MaxTokens, (w.room-2*w.frame)/5)
	}
	if !w.fits(all) {
		// The previous summary is left out of the first round, because each retelling loses detail.
		segments, brief := w.segments(steps), *w
		// The notes on the segments should fit one merge, even if each runs over by half.
		brief.MaxTokens = min(w.MaxTokens, max(((w.capacity()-size(earlier, w.frame))/max(len(segments), 1)-w.frame)*2/3, leastNotes))
		parts, err := brief.reduce(ctx, segments)
		if err != nil {
			return "", err
		}
		all = slices.Concat(w.split(earlier), parts)
	}
	for !w.fits(all) {
		var err error
		if all, err = w.reduce(ctx, pack(all, w.capacity(), w.frame)); err != nil {
			return "", err
		}
	}
	summary, err := w.summarize(ctx, all, true)
	return summary.text, err
}

// reduce replaces each group by its summary, in parallel. A group that is no
// longer than a summary might be goes on to the next round as it is.
func (w *writer) reduce(ctx context.Context, groups [][]block) ([]block, error) {
	calls, ctx := errgroup.WithContext(ctx)
	for i, group := range groups {
		if size(group, w.frame) <= w.longestReply()+w.frame {
			continue
		}
		calls.Go(func() error {
			summary, err := w.summarize(ctx, group, false)
			if err != nil {
				return fmt.Errorf("segment %d of %d: %w", i+1, len(groups), err)
			}
			groups[i] = []block{summary}
			return nil
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(groups...), nil
}

// summarize makes one call. Final says that the blocks are the whole history.
func (w *writer) summarize(ctx context.Context, blocks []block, final bool) (block, error) {
	source := 0
	for _, b := range blocks {
		source += b.source
	}
	mark := w.mark(blocks)
	system, user := w.prompt(blocks, mark, min(w.MaxTokens, source/2), final)
	req := llm.SummaryRequest{System: system, User: user, MaxTokens: w.outputLimit()}
	// The model may count a third more than we do, and frames the two messages.
	req.Spare = max(w.Window-req.MaxTokens-(w.Count(system)+w.Count(user))*4/3, 1)
	reply, err := w.ask(ctx, req)
	if err != nil {
		return block{}, err
	}
	return w.accept(reply, mark, source)
}

// ask calls the model. It recovers from a panic, and returns when ctx ends even if the model hangs.
func (w *writer) ask(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
	if err := ctx.Err(); err != nil {
		return llm.Summary{}, err
	}
	reply, err := contain.Within(ctx, "the model", math.MaxInt64, nil, func(ctx context.Context) (llm.Summary, error) { return w.Model(ctx, req) })
	if err != nil {
		return llm.Summary{}, fmt.Errorf("the summarizer failed: %w", err)
	}
	return reply, nil
}
