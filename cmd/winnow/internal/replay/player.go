package replay

import (
	"context"
	"slices"

	"github.com/winnow/winnow"
)

// player follows one strategy through a recording. It acts as a harness that keeps
// its last request and appends the new messages, and it measures only what is new.
type player struct {
	rec   *recording
	conv  *winnow.Conversation
	meter *winnow.Meter
	run   Run
	// gone has the needs that the request at each call lacked, and compactions what was done to that
	// request. The second is nil unless changes are wanted.
	gone        map[int][]need
	compactions map[int]compaction

	// started reports whether the strategy has had a reason to act. The fields
	// below it are unset until then.
	started bool
	// sent is the last request. It is the player's own slice.
	sent   []winnow.Message
	digest string
	// tallies[n] counts the system prompt, the tools and the first n messages of sent.
	tallies []Tally
	index   *markIndex
}

// compaction is a request, and what Fit made of it.
type compaction struct {
	before []winnow.Message
	result winnow.Result
}

func newPlayer(rec *recording, strategy Strategy, s Settings, changes bool) (*player, error) {
	conv, err := s.conversation(strategy.Compactor)
	pl := &player{
		rec: rec, conv: conv, meter: winnow.NewMeter(rec.prompt, s.Options.Counter),
		run: Run{Score: Score{Strategy: strategy.Name}}, gone: map[int][]need{},
	}
	if changes {
		pl.compactions = map[int]compaction{}
	}
	if !rec.prompt.Remote {
		pl.run.Thresholds = thresholdsOf(strategy.Compactor, s.Options.Policy, rec.window)
	}
	return pl, err
}

// play adds the request for the next call to the run.
func (pl *player) play(ctx context.Context, call int) (err error) {
	c := pl.rec.uncompacted(call)
	switch {
	case len(pl.run.Thresholds) == 0:
		c.Decision, pl.run.Overflow = pl.rec.idle, pl.rec.overflow
	case !pl.started && !c.Over && c.Tokens < pl.run.Thresholds[0].Tokens:
		c.Decision = winnow.Wait
	default:
		if c, err = pl.fit(ctx, call); err != nil {
			return err
		}
	}
	pl.record(c)
	return nil
}

// start takes the first n messages of the recording as the last request.
func (pl *player) start(n int) {
	pl.started = true
	pl.sent, pl.tallies = slices.Clone(pl.rec.prompt.Messages[:n]), slices.Clone(pl.rec.tallies[:n+1])
	pl.digest, pl.index = winnow.OutlineOf(pl.sent).Digest, pl.rec.needs.newIndex(pl.rec.prompt)
	for i, m := range pl.sent {
		pl.index.see(i, m)
	}
}

// fit gives the conversation the last request followed by the messages that are
// new at this call, and describes the result.
func (pl *player) fit(ctx context.Context, call int) (Call, error) {
	p, from := pl.rec.prompt, pl.rec.length(call-1)
	if !pl.started {
		pl.start(from)
	}
	p.Messages = append(pl.sent, p.Messages[from:pl.rec.length(call)]...)
	res, tooLarge, err := fit(ctx, pl.conv, p)
	if err != nil {
		return Call{}, err
	}
	r := res.Report
	c := Call{
		Call: call, Decision: r.Decision, Before: r.Before, Tokens: r.After, Over: tooLarge != nil,
		Stages: r.Stages, Phase: r.Phase, Summarized: r.Summarized, LastResort: r.LastResort,
	}
	for _, w := range r.Warnings {
		c.Warnings = append(c.Warnings, w.Error())
	}
	if tooLarge != nil && pl.run.Overflow == nil {
		pl.run.Overflow = overflowAt(call, tooLarge)
	}
	// A request that cannot be made to fit comes back at its smallest.
	if pl.compactions != nil && (r.Decision == winnow.Compacted || c.Over && c.Tokens < c.Before) {
		res.Messages = slices.Clone(res.Messages)
		pl.compactions[call] = compaction{p.Messages, res}
	}

	// Most results are the very slice that was given, which needs no comparing and
	// still has room to append to.
	if sameSlice(res.Messages, p.Messages) {
		pl.advance(&c, p.Messages, len(pl.sent))
	} else {
		pl.advance(&c, slices.Clone(res.Messages), sharedPrefix(pl.sent, res.Messages))
	}
	// A summary's prompt is not written to the cache, so what is not read from there has the plain price.
	c.Cost += r.Summaries.Input - int(float64(r.Summaries.CacheRead)*(1-pl.rec.cache.ReadPrice))
	return c, nil
}

// advance takes messages as the request at c, and fills in its kinds and its cost.
// Its first messages, as many as shared, are those of the last request.
func (pl *player) advance(c *Call, messages []winnow.Message, shared int) {
	if c.Call > 1 {
		c.Cached, c.Rewrite = pl.tallies[shared].Total(), shared < len(pl.sent)
	}
	if c.Rewrite || c.Call == 1 {
		pl.digest = winnow.OutlineOf(messages).Digest
		pl.index.truncate(shared)
	}
	pl.tallies, pl.sent = pl.tallies[:shared+1], messages
	for i := shared; i < len(messages); i++ {
		pl.tallies = append(pl.tallies, pl.tallies[i].plus(pl.meter, messages[i], pl.digest))
		pl.index.see(i, messages[i])
	}
	c.Kinds, c.Cost = pl.tallies[len(messages)], pl.rec.cost(*c)
}

// record finds what the next action needed and c lacked, and adds c to the run.
func (pl *player) record(c Call) {
	score := Score{Calls: 1, Peak: c.Tokens, PeakRatio: winnow.Budget{Used: c.Tokens, Window: pl.rec.window}.Ratio(), Cost: c.Cost}
	if c.Over {
		score.Over = 1
	}
	if c.Rewrite {
		score.Rewrites = 1
	}
	for _, n := range pl.rec.needs.byCall[c.Call-1] {
		loss := &score.Names
		if n.line {
			loss = &score.Lines
		}
		if loss.Needed++; pl.started && !pl.index.shows(n) {
			loss.Gone++
			c.Gone, pl.gone[c.Call] = append(c.Gone, n.text), append(pl.gone[c.Call], n)
		}
	}
	pl.run.add(score)
	pl.run.Requests = append(pl.run.Requests, c)
}

// review describes any compaction at a call that has been played, and searches for what that call lacked.
func (pl *player) review(ctx context.Context, call int, changes *catalog) error {
	if c, ok := pl.compactions[call]; ok {
		pl.run.Requests[call-1].Change = changes.describe(c.before, c.result)
	}
	for _, n := range pl.gone[call] {
		recall, err := pl.rec.search(ctx, call, n)
		if err != nil {
			return err
		}
		pl.run.add(Score{Recall: recall})
	}
	return nil
}

func sameSlice(a, b []winnow.Message) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}

// sharedPrefix returns the number of leading messages in which a provider would
// see no difference.
func sharedPrefix(a, b []winnow.Message) (n int) {
	samePart := func(p, q winnow.Part) bool {
		return p.Kind == q.Kind && p.Text == q.Text && p.ID == q.ID && p.Signature == q.Signature && slices.Equal(p.Media, q.Media)
	}
	for n < min(len(a), len(b)) && a[n].Role == b[n].Role && slices.EqualFunc(a[n].Parts, b[n].Parts, samePart) {
		n++
	}
	return n
}
