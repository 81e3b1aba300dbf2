package proxy

import (
	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/transport"
)

// maxNameBytes is how much is logged of a name that the client chose.
const maxNameBytes = 80

// logEvent logs what the transport did, unless that was nothing.
func (p *Proxy) logEvent(e transport.Event) {
	r := e.Report
	if e.Err == nil && e.Kind != transport.Recovered && r.Decision != winnow.Compacted && len(r.Warnings) == 0 && r.Summaries.Calls == 0 {
		return
	}
	log := p.log.With("format", string(e.Format), "model", plaintext.Head(e.Model, maxNameBytes))
	if e.ID != "" {
		log = log.With("conversation", plaintext.Head(e.ID, maxNameBytes))
	}
	switch {
	case e.Kind == transport.TooLarge:
		log.Warn("sent as small as it could be made", "error", e.Err)
	case e.Kind == transport.Passed:
		log.Warn("sent unchanged", "error", e.Err)
	case e.Kind == transport.Refused:
		log.Warn("the upstream's refusal stands", "cause", string(e.Rejection.Cause), "error", e.Err)
	case e.Err != nil:
		log.Warn("the reported usage was ignored", "error", e.Err)
	case e.Kind == transport.Recovered:
		log.Info("compacted after a refusal", "before", r.Before, "after", r.After, "window", r.Window, "cause", string(e.Rejection.Cause))
	case r.Decision == winnow.Compacted:
		log.Info("compacted", "before", r.Before, "after", r.After, "window", r.Window, "stages", r.Stages, "summarized", r.Summarized)
	}
	if s := r.Summaries; s.Calls > 0 {
		log.Info("asked for a summary", "calls", s.Calls, "input", s.Input, "cached", s.CacheRead, "output", s.Output)
	}
	for _, w := range r.Warnings {
		log.Warn("the request survived a failure", "error", w)
	}
}
