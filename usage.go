package winnow

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// measurement identifies a request that Fit returned, and holds its estimate.
type measurement struct {
	Model string `json:"model,omitempty"`
	Len   int    `json:"len,omitempty"`
	Hash  hash   `json:"hash,omitzero"`
	// Estimate is its tokens before calibration.
	Estimate int `json:"estimate,omitempty"`

	// commits is the state's count at the time, and remote is the prompt's Remote.
	commits int
	remote  bool
}

// learnt is what a provider has told about one model.
type learnt struct {
	// The provider counted Tokens in the request that measurement identifies.
	measurement
	Tokens int `json:"tokens,omitempty"`
	// Scale is how many of the provider's tokens there are to one of ours.
	Scale float64 `json:"scale,omitempty"`
	// Window, Bytes and Images are limits that rejections have shown.
	Window int `json:"window,omitempty"`
	Bytes  int `json:"bytes,omitempty"`
	Images int `json:"images,omitempty"`
}

// of returns what holds for a model: nothing, if it was learnt about another.
func (l learnt) of(model string) learnt {
	if l.Model != model {
		return learnt{measurement: measurement{Model: model}}
	}
	return l
}

// scale is never below 1: an estimate that was high once may not be again.
func (l learnt) scale() float64 { return max(l.Scale, 1) }

// used returns a view's tokens: the reported count for the prefix that was
// measured, if it still starts with that, and an estimate for the rest.
func (l learnt) used(v view) int {
	if l.Tokens > 0 && v.tracker.starts(l.Len, l.Hash) {
		return max(l.Tokens+int(math.Ceil(float64(v.size.tokens-l.Estimate)*l.scale())), 1)
	}
	return int(math.Ceil(float64(v.size.tokens) * l.scale()))
}

const (
	// A count is believed from 0.4 to 2.5 times the estimate, give or take what a
	// provider may add unseen. Outside that it is a sum over several calls, or
	// leaves out the cache, or the server has cut the prompt.
	leastScale, mostScale, unseenTokens = 0.4, 2.5, 8000
	// mostRejectedScale bounds what a rejection teaches. Its count is surely of one call.
	mostRejectedScale = 2 * mostScale
	// scaleTokens is the least estimate from which a ratio means anything.
	scaleTokens = 2000
)

func (l *learnt) count(sent measurement, tokens int, most float64) {
	l.measurement, l.Tokens = sent, tokens
	if sent.Estimate >= scaleTokens {
		l.Scale = min(float64(tokens)/float64(sent.Estimate), most)
	}
}

// Observe corrects the estimate with the usage that the provider reported for
// sent, a result of this conversation. The count stands for as long as requests
// extend sent. Usage too far from the estimate to be that of one call is an
// error, and is ignored.
func (c *Conversation) Observe(ctx context.Context, sent Result, u Usage) error {
	estimate := float64(sent.sent.Estimate)
	switch got := float64(u.Input); {
	case estimate == 0:
		return errors.New("winnow: Observe needs a Result from Fit")
	case sent.sent.remote:
		return nil // the count is of a history that was not measured
	case got <= 0 || got > estimate*mostScale+unseenTokens || got < estimate*leastScale && estimate >= scaleTokens:
		return fmt.Errorf("winnow: usage of %d tokens is implausible for a request of about %d", u.Input, sent.sent.Estimate)
	}
	return c.update(ctx, func(s *state) error {
		s.Learnt = s.Learnt.of(sent.sent.Model)
		s.Learnt.count(sent.sent, u.Input, mostScale)
		if s.Commits == sent.sent.commits {
			s.Used = u.Input
		}
		return nil
	})
}
