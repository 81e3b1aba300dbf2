package replay

import (
	"context"
	"math"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

// Comparison is one recording under several strategies.
type Comparison struct {
	// Name is the caller's to fill in.
	Name   string          `json:"name"`
	Format winnow.Provider `json:"format"`
	Model  string          `json:"model,omitempty"`
	// Window is the model's less the reserve.
	Window int   `json:"window"`
	Runs   []Run `json:"runs"`
	// Pieces are what [Change] refers to.
	Pieces []Piece `json:"pieces,omitempty"`
}

// Run is one recording under one strategy.
type Run struct {
	Score
	Requests []Call `json:"requests"`
}

// Score sums up a strategy's requests, over one recording or many.
type Score struct {
	Strategy string `json:"strategy"`
	Calls    int    `json:"calls"`
	// Peak is the largest request in tokens, and PeakRatio the largest share of a window.
	Peak      int     `json:"peak"`
	PeakRatio float64 `json:"peak_ratio"`
	// Over counts the requests that do not fit, and Rewrites those that do not
	// extend the one before.
	Over     int `json:"over"`
	Rewrites int `json:"rewrites"`
	// Cost is in tokens at the plain input price.
	Cost  int  `json:"cost"`
	Names Loss `json:"names"`
	Lines Loss `json:"lines"`
}

// Loss counts what the agent's actions took from the history, and how much of that
// was gone from the request before the action.
type Loss struct {
	Needed int `json:"needed"`
	Gone   int `json:"gone"`
}

// Add adds another recording's score.
func (s *Score) Add(t Score) {
	s.Peak, s.PeakRatio = max(s.Peak, t.Peak), max(s.PeakRatio, t.PeakRatio)
	s.Calls += t.Calls
	s.Over += t.Over
	s.Rewrites += t.Rewrites
	s.Cost += t.Cost
	s.Names = Loss{s.Names.Needed + t.Names.Needed, s.Names.Gone + t.Names.Gone}
	s.Lines = Loss{s.Lines.Needed + t.Lines.Needed, s.Lines.Gone + t.Lines.Gone}
}

// Call is the request for one model call. Its sizes are in tokens.
type Call struct {
	// Call counts from 1.
	Call     int             `json:"call"`
	Decision winnow.Decision `json:"decision"`
	// Before is what the request would have been without this call's compaction.
	Before int   `json:"before"`
	Tokens int   `json:"tokens"`
	Kinds  Tally `json:"kinds"`
	// Cached is the part of Tokens in the messages that the last request began with too.
	Cached  int  `json:"cached"`
	Cost    int  `json:"cost"`
	Over    bool `json:"over,omitempty"`
	Rewrite bool `json:"rewrite,omitempty"`

	Stages     []winnow.Stage `json:"stages,omitempty"`
	Phase      int            `json:"phase,omitempty"`
	Summarized bool           `json:"summarized,omitempty"`
	LastResort bool           `json:"last_resort,omitempty"`
	// Gone has the names and lines that the next action needed and the request lacked.
	Gone     []string `json:"gone,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Change is set at a compaction, with [Watch.Changes].
	Change *Change `json:"change,omitempty"`
}

// Watch says what to follow in a comparison, beyond the figures.
type Watch struct {
	// Changes asks for what each compaction did to each part.
	Changes bool
	// Progress, if set, is called after each model call.
	Progress func(call, of int)
}

// Compare plays a recording through each strategy.
func Compare(ctx context.Context, recorded *wire.Body, strategies []Strategy, s Settings, w Watch) (*Comparison, error) {
	p := s.Prompt(recorded)
	common := &common{meter: winnow.NewMeter(p, s.Options.Counter), needs: needsOf(p), cache: s.Options.Cache}
	if w.Changes {
		common.catalog = newCatalog(common.meter)
	}
	head := tallyHead(p, common.meter, s)
	players := make([]player, len(strategies))
	for i, strategy := range strategies {
		conv, err := s.conversation(strategy.Compactor)
		if err != nil {
			return nil, err
		}
		players[i] = player{common: common, conv: conv, tallies: []Tally{head}, view: common.needs.newView(p)}
		players[i].run.Strategy = strategy.Name
	}
	err := play(recorded, func(call int, body *wire.Body) error {
		for i := range players {
			if err := players[i].call(ctx, call, s.Prompt(body)); err != nil {
				return err
			}
		}
		if w.Progress != nil {
			w.Progress(call, len(common.needs.byCall))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	c := &Comparison{Format: p.Provider, Model: p.Model, Window: s.Window - p.Reserve}
	for _, player := range players {
		c.Runs = append(c.Runs, player.run)
	}
	if w.Changes {
		c.Pieces = common.catalog.pieces
	}
	return c, nil
}

// common is what the players of one comparison share.
type common struct {
	meter   *winnow.Meter
	needs   *needs
	cache   winnow.Cache
	catalog *catalog // nil unless changes are wanted
}

// player follows one strategy. It measures only what is new in each request.
type player struct {
	*common
	conv *winnow.Conversation
	run  Run

	// sent is the last request, made from a history of that length.
	sent    []winnow.Message
	history int
	digest  string
	// tallies[n] counts the head and the first n messages of sent.
	tallies []Tally
	view    view
}

func (pl *player) call(ctx context.Context, number int, p winnow.Prompt) error {
	res, over, err := fit(ctx, pl.conv, p)
	if err != nil {
		return err
	}
	r := res.Report
	c := Call{
		Call: number, Decision: r.Decision, Before: r.Before, Tokens: r.After, Over: over,
		Stages: r.Stages, Phase: r.Phase, Summarized: r.Summarized, LastResort: r.LastResort,
	}
	for _, w := range r.Warnings {
		c.Warnings = append(c.Warnings, w.Error())
	}
	if fresh := p.Messages[pl.history:]; pl.catalog != nil {
		if pl.catalog.date(fresh, number-1); r.Decision == winnow.Compacted {
			c.Change = pl.catalog.change(slices.Concat(pl.sent, fresh), res.Messages)
		}
	}
	pl.history = len(p.Messages)
	pl.advance(&c, res.Messages)

	score := Score{Calls: 1, Peak: c.Tokens, PeakRatio: winnow.Budget{Used: c.Tokens, Window: r.Window}.Ratio(), Cost: c.Cost}
	if c.Over {
		score.Over = 1
	}
	if c.Rewrite {
		score.Rewrites = 1
	}
	for _, n := range pl.needs.byCall[number-1] {
		loss := &score.Names
		if n.line {
			loss = &score.Lines
		}
		if loss.Needed++; !pl.view.shows(n) {
			loss.Gone++
			c.Gone = append(c.Gone, excerpt(n.text))
		}
	}
	pl.run.Add(score)
	pl.run.Requests = append(pl.run.Requests, c)
	return nil
}

// advance takes messages as the next request, and fills in its kinds and its cost.
func (pl *player) advance(c *Call, messages []winnow.Message) {
	shared := 0
	for shared < min(len(pl.sent), len(messages)) && sameMessage(pl.sent[shared], messages[shared]) {
		shared++
	}
	if c.Call > 1 {
		c.Cached, c.Rewrite = pl.tallies[shared].Total(), shared < len(pl.sent)
	}
	if c.Rewrite || c.Call == 1 {
		pl.digest = winnow.OutlineOf(messages).Digest
		pl.view.truncate(shared)
	}
	pl.tallies, pl.sent = pl.tallies[:shared+1], messages
	for i := shared; i < len(messages); i++ {
		pl.tallies = append(pl.tallies, pl.tallies[i].plus(pl.meter, messages[i], pl.digest))
		pl.needs.see(pl.view, i, messages[i])
	}
	c.Kinds = pl.tallies[len(messages)]
	c.Cost = int(math.Round(float64(c.Cached)*pl.cache.ReadPrice + float64(c.Tokens-c.Cached)*pl.cache.WritePrice))
}

// sameMessage compares what a provider would see.
func sameMessage(a, b winnow.Message) bool {
	return a.Role == b.Role && slices.EqualFunc(a.Parts, b.Parts, func(p, q winnow.Part) bool {
		return p.Kind == q.Kind && p.Text == q.Text && p.ID == q.ID && p.Signature == q.Signature && slices.Equal(p.Media, q.Media)
	})
}
