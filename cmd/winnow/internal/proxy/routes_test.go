package proxy

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
)

func (r *rig) ask(method, path, token string) (int, string) {
	req, err := http.NewRequest(method, r.url+path, nil)
	require.NoError(r.t, err)
	req.Header.Set("Authorization", token)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	require.NoError(r.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	require.NoError(r.t, err)
	return resp.StatusCode, string(reply)
}

func TestAConversationIsDeletedOnlyWithItsCredentials(t *testing.T) {
	saved, opts := new(store.Memory), Options{}
	opts.Transport.Conversation.Store = saved
	r := start(t, upstream(t, echo)+"/v1?key=k", opts, time.Minute)
	archived := func() (n int) {
		ids, _ := saved.List(t.Context(), "")
		for _, id := range ids {
			refs, _ := saved.Refs(t.Context(), id)
			n += len(refs)
		}
		return n
	}
	for _, token := range []string{"first", "refreshed"} {
		r.post("/chat/completions", fixture(t, "openai-chat"), IDHeader, "a/b c", "Authorization", token)
	}
	for path, token := range map[string]string{"a%2Fb%20c": "another", "unknown": "refreshed", "": "refreshed"} {
		status, _ := r.ask(http.MethodDelete, "/winnow/conversations/"+path, token)
		assert.Equal(t, http.StatusNotFound, status, path)
	}
	require.Positive(t, archived())

	status, _ := r.ask(http.MethodDelete, "/winnow/conversations/a%2Fb%20c", "refreshed")
	assert.Equal(t, http.StatusNoContent, status)
	assert.Zero(t, archived())
}

func TestHealthAndMetrics(t *testing.T) {
	r := start(t, upstream(t, func(w http.ResponseWriter, req *http.Request) {
		assert.NotContains(t, req.URL.Path, "winnow")
		echo(w, req)
	}), Options{}, time.Minute)
	status, reply := r.ask(http.MethodGet, "/winnow/health", "")
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, "ok\n", reply)

	r.post("/v1/chat/completions", fixture(t, "openai-chat"), IDHeader, "shop")
	r.post("/v1/chat/completions", "{")
	_, metrics := r.ask(http.MethodGet, "/winnow/metrics", "")
	assert.Regexp(t, `^(# (HELP|TYPE) winnow_\w+ .+\n|winnow_\w+(\{kind="\w+"\})? \d+\n)+$`, metrics)
	for _, line := range []string{"requests_total 2", "compactions_total 1", `failures_total{kind="passed"} 1`, `failures_total{kind="refused"} 0`} {
		assert.Contains(t, metrics, "\nwinnow_"+line+"\n")
	}
	assert.Len(t, regexp.MustCompile(`\nwinnow_tokens_(before|after)_total [1-9]`).FindAllString(metrics, -1), 2)
}

func TestTheUsageOfSummariesIsLoggedAndCounted(t *testing.T) {
	var opts Options
	opts.Transport.Conversation.Summarizers = winnow.Summarizers{Window: 100_000,
		Cheap: winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
			return winnow.Summary{Text: "The walls were measured.", Usage: winnow.Usage{Input: 900, CacheRead: 800, Output: 7}}, nil
		}),
	}
	r := start(t, upstream(t, echo), opts, time.Minute)
	turn := `{"role":"user","content":"Go on."},{"role":"assistant","content":"` + strings.Repeat("One more wall is measured. ", 60) + `"},`
	r.post("/v1/chat/completions", `{"model":"m","messages":[`+strings.Repeat(turn, 30)+`{"role":"user","content":"Go on."}]}`)
	assert.Contains(t, r.logged(), "calls=1 input=900 cached=800 output=7")
	assert.NotContains(t, r.logged(), "wall")
	_, metrics := r.ask(http.MethodGet, "/winnow/metrics", "")
	for _, line := range []string{"calls_total 1", "input_tokens_total 900", "cached_tokens_total 800", "output_tokens_total 7"} {
		assert.Contains(t, metrics, "\nwinnow_summary_"+line+"\n")
	}
}
