package engine

import (
	"context"
	"sync"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/policy"
)

// background keeps track of the agent's turns, and of the run that may be made between
// two of them. Its methods may be called without the gate.
type background struct {
	mu sync.Mutex
	// turns counts the turns that have started, and ended is its value at the last end.
	turns, ended int
	// attempted is the request at the last end of a turn, until another turn starts.
	attempted Receipt
	// cancel stops the run in progress. It is nil if there is none.
	cancel context.CancelFunc
	// warnings are those of the prepared compaction, which the state cannot hold.
	warnings []error
	closed   bool
	runs     sync.WaitGroup
}

func (b *background) startTurn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.turns++
	b.attempted = Receipt{}
}

func (b *background) endTurn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = b.turns
}

// firstAttempt notes an attempt at a request, and reports whether it is the first.
func (b *background) firstAttempt(request Receipt) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.attempted != request
	b.attempted = request
	return first
}

// refusal says why the conversation is not idle, if it is not.
func (b *background) refusal() policy.Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refusalLocked()
}

func (b *background) refusalLocked() policy.Verdict {
	switch {
	case b.closed:
		return policy.Refuse(compaction.Skipped, "the conversation is closed")
	case b.ended != b.turns:
		return policy.Refuse(compaction.Deferred, "a turn is running")
	}
	return policy.Verdict{}
}

// start runs work on a goroutine of its own, unless the conversation is no longer idle.
// The work outlives ctx but keeps its values, and must call finish.
func (b *background) start(ctx context.Context, work func(context.Context)) policy.Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	v := b.refusalLocked()
	if !v.Refused() {
		ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
		b.runs.Go(func() { work(ctx) })
	}
	return v
}

// finish notes that the run has ended with those warnings.
func (b *background) finish(warnings []error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancel()
	b.cancel, b.warnings = nil, warnings
}

// running reports whether this process has a run in progress.
func (b *background) running() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cancel != nil
}

// stop cancels the run in progress, if there is one, and does not wait for it.
func (b *background) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cancel != nil {
		b.cancel()
	}
}

// takeWarnings returns the warnings of the last run, once.
func (b *background) takeWarnings() []error {
	b.mu.Lock()
	defer b.mu.Unlock()
	warnings := b.warnings
	b.warnings = nil
	return warnings
}

func (b *background) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.stop()
	b.runs.Wait()
}
