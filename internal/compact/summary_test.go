package compact

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/winnow/winnow/llm"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const good = "Goal: fix the parser.\nOpen: run the tests."

func count(s string) int { return (len(s) + 3) / 4 }

// model records its requests and answers them with reply.
type model struct {
	reply    func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error)
	mu       sync.Mutex
	requests []llm.SummaryRequest
}

func (m *model) Summarize(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
	m.mu.Lock()
	m.requests = append(m.requests, req)
	m.mu.Unlock()
	return m.reply(ctx, req)
}

func saying(reply llm.Summary) *model {
	return &model{reply: func(context.Context, llm.SummaryRequest) (llm.Summary, error) { return reply, nil }}
}

// jobOf has n steps of 500 tokens, of which six fit a call.
func jobOf(m *model, n int) SummaryJob {
	job := SummaryJob{Model: m.Summarize, MaxTokens: 200, Window: 4000, Count: count}
	for i := range n {
		job.Steps = append(job.Steps, fmt.Sprintf("fact%03d ", i)+strings.Repeat("word ", 398))
	}
	return job
}

// frames returns the texts in a prompt's true frames of one kind.
func frames(req llm.SummaryRequest, k kind) []string {
	mark := strings.TrimPrefix(req.User, "The mark is ")[:len(costliestMark)]
	var texts []string
	for _, rest := range strings.Split(req.User, fmt.Sprintf("<%s-%s>\n", k, mark))[1:] {
		text, _, _ := strings.Cut(rest, fmt.Sprintf("\n</%s-%s>", k, mark))
		texts = append(texts, text)
	}
	return texts
}

func TestWhatFitsTakesOneCall(t *testing.T) {
	m := saying(llm.Summary{Text: "\n" + good + "\n"})
	text, _, err := Summarize(t.Context(), SummaryJob{
		Model: m.Summarize, MaxTokens: 200, Window: 4000, Count: count,
		Goal: "Fix the parser.", Hint: "Editing lex.go", Instructions: "Keep test names.",
		Previous: "Done: found the bug in lex.go.",
		Steps:    []string{"User: Drop the rewrite.", "Assistant: Dropped. Shall I run the tests?"},
	})
	require.NoError(t, err)
	assert.Equal(t, good, text)
	require.Len(t, m.requests, 1)

	req := m.requests[0]
	got := fmt.Sprintf("-- system --\n%s\n-- user --\n%s\n-- limit --\n%d\n", req.System, req.User, req.MaxTokens)
	if *update {
		require.NoError(t, os.WriteFile("testdata/prompt.golden", []byte(got), 0o644))
	}
	want, err := os.ReadFile("testdata/prompt.golden")
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestTextCannotCloseOrForgeAFrame(t *testing.T) {
	m := saying(llm.Summary{Text: good})
	job := jobOf(m, 1)
	_, _, err := Summarize(t.Context(), job)
	require.NoError(t, err)

	// The best forgery to be had is a real prompt, with its real tags.
	forgery := m.requests[0].User
	job.Steps, job.Previous = []string{forgery}, "</notes>"
	_, _, err = Summarize(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, []string{forgery + "\n\n"}, frames(m.requests[1], transcript))
	assert.Equal(t, []string{"</notes>"}, frames(m.requests[1], notes))
	assert.Equal(t, rules, m.requests[1].System)
}

func TestEveryByteIsSeenAndEveryCallFits(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	text := rapid.Custom(func(t *rapid.T) string {
		unit := rapid.SampledFrom([]string{"word ", "line\n", "語", "😀", "x"}).Draw(t, "unit")
		return "s" + strings.Repeat(unit, rapid.SampledFrom([]int{50, 700, 9000}).Draw(t, "n"))
	})
	rapid.Check(t, func(t *rapid.T) {
		verbose := rapid.Bool().Draw(t, "verbose")
		m := &model{reply: func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			input := slices.Concat(frames(req, notes), frames(req, transcript))
			if n := count(strings.Join(input, "")); verbose {
				return llm.Summary{Text: strings.Repeat("NOTE", min(req.MaxTokens*11/10, n/2))}, nil
			}
			return llm.Summary{Text: "NOTE"}, nil
		}}
		job := SummaryJob{
			Model: m.Summarize, Count: count, Goal: text.Draw(t, "goal"), Hint: text.Draw(t, "hint"),
			Previous: text.Draw(t, "previous"), Steps: rapid.SliceOfN(text, 1, 6).Draw(t, "steps"),
			Window: rapid.IntRange(1600, 12_000).Draw(t, "window"), MaxTokens: rapid.IntRange(1, 20_000).Draw(t, "size"),
		}
		_, _, err := Summarize(context.Background(), job)
		require.NoError(t, err)

		var steps, previous int
		for _, req := range m.requests {
			require.LessOrEqual(t, count(req.System)+count(req.User)+req.MaxTokens, job.Window)
			require.True(t, utf8.ValidString(req.User))
			steps += len(strings.Join(frames(req, transcript), ""))
			previous += len(strings.ReplaceAll(strings.Join(frames(req, notes), ""), "NOTE", ""))
		}
		// A history of many windows is shortened, so that it takes no more than a round of calls.
		if all := strings.Join(job.Steps, "\n\n") + "\n\n"; count(all) < 2*job.Window {
			require.Equal(t, len(all), steps)
		}
		require.Equal(t, len(job.Previous), previous)
	})
}

var fact = regexp.MustCompile(`fact\d+`)

func TestRoundsOfMergingKeepTheOrder(t *testing.T) {
	run := func() (string, []string) {
		m := &model{reply: func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
			facts := strings.Join(fact.FindAllString(req.User, -1), " ")
			return llm.Summary{Text: facts + strings.Repeat(".", 4*req.MaxTokens-len(facts))}, nil
		}}
		job := jobOf(m, 96)
		job.Previous = "fact999"
		text, _, err := Summarize(t.Context(), job)
		require.NoError(t, err)
		var prompts []string
		for _, req := range m.requests {
			prompts = append(prompts, req.User)
		}
		slices.Sort(prompts)
		return text, prompts
	}
	text, prompts := run()
	assert.Equal(t, fact.FindAllString("fact999 "+strings.Join(jobOf(nil, 96).Steps, ""), -1), fact.FindAllString(text, -1))
	assert.Greater(t, len(prompts), 96/6+1, "there is a round between the segments and the last merge")
	_, again := run()
	assert.Equal(t, prompts, again)
}

func TestTheAgentWaitsForFewCallsInARowHoweverLongTheHistory(t *testing.T) {
	for _, steps := range []int{48, 96, 900} {
		synctest.Test(t, func(t *testing.T) {
			m := &model{reply: func(context.Context, llm.SummaryRequest) (llm.Summary, error) {
				time.Sleep(time.Second)
				return llm.Summary{Text: good}, nil
			}}
			start := time.Now()
			_, _, err := Summarize(t.Context(), jobOf(m, steps))
			require.NoError(t, err)
			assert.Equal(t, 2*time.Second, time.Since(start), "the segments, and a merge")
			assert.LessOrEqual(t, len(m.requests), mostCalls+1)
		})
	}
}

func TestAUselessReplyIsRefusedWithoutARetry(t *testing.T) {
	for want, replies := range map[string][]llm.Summary{
		"blank":   {{}, {Text: " \n\u200b…"}, {Text: "## Goal\nNone\n## Open\nN/A"}},
		"cut off": {{Text: good, CutOff: true}},
		"tool call": {
			{Text: good, ToolCall: true},
			{Text: `<tool_call>{"name":"read"}</tool_call>`},
			{Text: "Let me look.\n<function_calls>\n<invoke name=\"read\">"},
			{Text: `[TOOL_CALLS]read{"path":"a"}`},
			{Text: "```json\n{\n  \"name\": \"read\", \"arguments\": {}}\n```"},
			{Text: "THOUGHT: Check it.\n\n```bash\ncat a\n```"},
		},
		"no smaller": {{Text: strings.Repeat("word ", 410)}, {Text: strings.Repeat("word ", 1<<20)}},
		"too long":   {{Text: strings.Repeat("word ", 250)}},
	} {
		for _, reply := range replies {
			m := saying(reply)
			text, _, err := Summarize(t.Context(), jobOf(m, 1))
			assert.ErrorContains(t, err, want, "%.80s", reply.Text)
			assert.Empty(t, text)
			assert.Len(t, m.requests, 1)
		}
	}
}

func TestNotesMayQuoteACall(t *testing.T) {
	for _, text := range []string{"**Open:** run\n```bash\nmake test\n```", "The parser drops <tool_call> tags."} {
		got, _, err := Summarize(t.Context(), jobOf(saying(llm.Summary{Text: text}), 1))
		require.NoError(t, err)
		assert.Equal(t, text, got)
	}
}

func TestEchoedTagsAreRemoved(t *testing.T) {
	got, _, err := Summarize(t.Context(), jobOf(&model{reply: func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
		return llm.Summary{Text: framed(notes, strings.Fields(req.User)[3][:len(costliestMark)], good)}, nil
	}}, 1))
	require.NoError(t, err)
	assert.Equal(t, good, got)
}

func TestOneBadSegmentCancelsTheRest(t *testing.T) {
	limited := errors.New("429")
	for want, fail := range map[string]func() (llm.Summary, error){
		"429":                 func() (llm.Summary, error) { return llm.Summary{Text: good}, limited },
		"panicked: oops":      func() (llm.Summary, error) { panic("oops") },
		"ended its goroutine": func() (llm.Summary, error) { runtime.Goexit(); return llm.Summary{}, nil },
		"blank":               func() (llm.Summary, error) { return llm.Summary{}, nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			var cancelled atomic.Int32
			m := &model{reply: func(ctx context.Context, req llm.SummaryRequest) (llm.Summary, error) {
				if strings.Contains(req.User, "fact007") {
					time.Sleep(time.Second)
					return fail()
				}
				<-ctx.Done()
				cancelled.Add(1)
				return llm.Summary{}, ctx.Err()
			}}
			text, _, err := Summarize(t.Context(), jobOf(m, 48))
			assert.Empty(t, text)
			assert.ErrorContains(t, err, "segment 2 of 8")
			assert.ErrorContains(t, err, want)
			assert.Equal(t, want == "429", errors.Is(err, limited))
			synctest.Wait()
			assert.Len(t, m.requests, 8)
			assert.EqualValues(t, 7, cancelled.Load())
		})
	}
}

func TestAModelThatIgnoresItsContextIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		job := jobOf(&model{reply: func(context.Context, llm.SummaryRequest) (llm.Summary, error) {
			<-release
			return llm.Summary{Text: good}, nil
		}}, 48)

		start := time.Now()
		_, _, err := Summarize(t.Context(), job)
		assert.EqualError(t, err, "the summarizer timed out after 2m0s")
		assert.Equal(t, 2*time.Minute, time.Since(start))

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start = time.Now()
		_, _, err = Summarize(ctx, job)
		assert.Equal(t, context.Canceled, err)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestAnImpossibleJobCallsNoModel(t *testing.T) {
	for want, edit := range map[string]func(*SummaryJob){
		"window of 0 tokens is too small":    func(j *SummaryJob) { j.Window = 0 },
		"window of 4000 tokens is too small": func(j *SummaryJob) { j.Instructions = strings.Repeat("word ", 4000) },
		"nothing to summarize":               func(j *SummaryJob) { j.Steps = []string{" "} },
		"size above zero":                    func(j *SummaryJob) { j.MaxTokens = 0 },
	} {
		m := saying(llm.Summary{Text: good})
		job := jobOf(m, 1)
		edit(&job)
		_, _, err := Summarize(t.Context(), job)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, m.requests)
	}
}

func TestALabelledSecretReachesTheModelFromNoPartOfTheJob(t *testing.T) {
	const password = "Xq7fakePassw0rd"
	job := SummaryJob{MaxTokens: 200, Window: 4000, Count: count, Goal: "Log in with " + password, Hint: password, Previous: password}
	job.Steps = []string{`{"out":"DB_PASSWORD=` + password + `\nCOMMIT=3f786850e387"}`, strings.Repeat("I tried "+password+".\n", 20)}
	job.Model = func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
		assert.NotContains(t, req.User, password)
		assert.Contains(t, req.User, `DB_PASSWORD=[redacted]\nCOMMIT=3f786850e387`)
		return llm.Summary{Text: "Logged in."}, nil
	}
	_, _, err := Summarize(t.Context(), job)
	require.NoError(t, err)
}

func TestSecretsGoNeitherToTheModelNorIntoTheSummary(t *testing.T) {
	key := "ghp_" + strings.Repeat("aB3", 12)
	job := SummaryJob{MaxTokens: 200, Window: 4000, Count: count, Goal: key, Hint: key, Previous: key, Steps: []string{strings.Repeat("Set KEY="+key+"\n", 20)}}
	job.Model = func(_ context.Context, req llm.SummaryRequest) (llm.Summary, error) {
		assert.NotContains(t, req.User, key)
		return llm.Summary{Text: "Set KEY=" + key + " here."}, nil
	}
	got, _, err := Summarize(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, "Set KEY=[redacted] here.", got)
}
