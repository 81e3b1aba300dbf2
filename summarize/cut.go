package summarize

import (
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history/provider"
	"github.com/winnow/winnow/tokens"
)

// Some servers cut a prompt or a reply and report success all the same. A summary of half the
// history would then stand in for all of it, and only the usage in the reply shows this.

const (
	// leastShare is the least that any tokenizer is taken to count in a text, as a share of
	// what o200k_base counts. A lower count means that part of the prompt was not read.
	leastShare = 0.6
	// leastWindow is the smallest context window that is believed, in tokens. A lower count
	// comes from a server that makes up its usage, or that leaves out what it had cached.
	leastWindow = 500
	// windowGrain divides every usual size of a context window.
	windowGrain = 2048
)

// checkPrompt returns an error if the usage shows that the server cut the prompt.
func checkPrompt(p prompt, u winnow.Usage) error {
	if u.Input < leastWindow {
		return nil
	}
	sent := tokens.O200k().Count(p.system) + tokens.O200k().Count(p.user)
	if float64(u.Input) < leastShare*float64(sent) || p.fillsWindow(u.Input) {
		return fmt.Errorf("the server cut the prompt to %d tokens; give the model a larger window, or set Summarizers.Window to the one that it has", u.Input)
	}
	return nil
}

// replyWasCut reports whether the usage shows that the reply stopped at its limit or at the end
// of the window.
func replyWasCut(p prompt, u winnow.Usage) bool {
	return u.Output == p.limit || p.fillsWindow(u.Input+u.Output)
}

// fillsWindow reports whether a count of tokens is the size of the model's window. If that size
// is not known, a count that could be one is taken for it. This wrongly gives up about one
// summary in 500, so it is not done for models whose servers are known to report a cut.
func (p prompt) fillsWindow(count int) bool {
	if p.window > 0 && count >= p.window {
		return true
	}
	// Some servers keep one token of the window free.
	return count >= windowGrain-1 && (count+1)%windowGrain <= 1 && !provider.IsHosted(p.model)
}
