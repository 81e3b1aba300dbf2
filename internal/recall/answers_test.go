package recall

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/provider"
)

func answersTo(t *testing.T, s *Searcher, messages talk) talk {
	t.Helper()
	given := history.Clone(messages)
	out, err := s.Answer(t.Context(), messages, provider.Rules{}, func(n int) History { return History{Messages: messages[:n]} })
	require.NoError(t, err)
	require.Equal(t, given, messages)
	return out
}

func TestACallGetsItsTrueAnswerFromWhatCameBeforeIt(t *testing.T) {
	before, s := among(talk{model("Yes."), user(weighed)}), New(nil, nil)
	const want = "hits 1-1\nstep 7 user: " + weighed + "\n"
	for name, step := range map[string]talk{
		"an error":  called(Name, `{"search":"kilos"}`, "Tool winnow_recall not found"),
		"nothing":   called(Name, `{"search":"kilos"}`, ""),
		"no result": called(Name, `{"search":"kilos"}`, "")[:1],
	} {
		for _, later := range []talk{nil, {user("Well?"), model("It is 99 kilos.")}} {
			out := answersTo(t, s, slices.Concat(before, step, later))
			assert.Equal(t, want, out[len(before)+1].Parts[0].Text, name)
			assert.Equal(t, out, answersTo(t, New(nil, nil), out), "an answer that is fed back stays")
		}
	}
	scrubbed := slices.Concat(among(talk{model("Yes."), user("[removed]")}), called(Name, `{"search":"kilos"}`, ""))
	assert.Contains(t, answersTo(t, s, scrubbed)[len(before)+1].Parts[0].Text, "No hits")

	pending := called(Name, `{"search":"kilos"}`, "")[:1]
	pending[0].Parts[0].Pending = true
	assert.Equal(t, pending, answersTo(t, s, pending))
}
