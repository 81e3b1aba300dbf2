package transcript

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// This file reads the session logs of Claude Code, Codex and Gemini CLI, and
// turns each into the last request of its main thread.
//
// If the agent compacted its own history, its summaries are left out and the
// history that they replaced is kept. The result is the conversation as Winnow
// would have met it.

// Session is what a log came to.
type Session struct {
	// Body is a request in the given Format.
	Body   string
	Format winnow.Provider
	// Model is the one that wrote the most replies, or "" if the log names none.
	Model string
	// SubAgent reports whether the whole log is a sub-agent's.
	SubAgent bool
	Origin   Origin
}

// The things that logs lack.
const (
	systemPrompt = "the system prompt"
	toolSchemas  = "tool schemas"
)

var errNoMessages = errors.New("the session holds no message that was sent to a model")

// readAgentLog returns the session in a log, or nil if the records are not an agent's.
func readAgentLog(log []logRecord) (*Session, error) {
	for _, agent := range []struct {
		wrote func(rawjson.Value) bool
		read  func([]logRecord) (*Session, error)
	}{{isClaudeCode, readClaudeCode}, {isCodex, readCodex}, {isGeminiCLI, readGeminiCLI}} {
		if slices.ContainsFunc(log, func(r logRecord) bool { return agent.wrote(r.Value) }) {
			return agent.read(log)
		}
	}
	return nil, nil
}

// votes counts the replies of each model.
type votes map[string]int

func (v votes) add(model string) {
	if model != "" {
		v[model]++
	}
}

func (v votes) winner() string {
	if len(v) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(v)), func(a, b string) int { return cmp.Compare(v[a], v[b]) })
}
