package story

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/internal/history/digest"
)

func bytesOf(text string) int { return len(text) }

func said(text string) digest.Entry { return digest.Entry{Kind: digest.User, Text: text} }

func texts(story []digest.Entry) []string {
	var texts []string
	for _, e := range story {
		texts = append(texts, e.Text)
	}
	return texts
}

func TestTrimUsersKeepsPinsTheLatestAndWhatIsDistinct(t *testing.T) {
	long := "start " + strings.Repeat("log line\n", 1000) + " end"
	for rule, chatter := range map[string]string{
		"Push to the release branch, as main is frozen.": "Go on with part %d",
		"主分支已冻结，请只推送到发布分支。":                              "继续第%d部分",
	} {
		story := []digest.Entry{said(rule), said(long), {Kind: digest.User, Text: long, Pinned: true}}
		for i := range 50 {
			story = append(story, said(fmt.Sprintf(chatter, i)))
		}
		story = append(story, digest.Entry{Kind: digest.User, Text: long, Latest: true})
		keep := func(text string) string { return fmt.Sprint(len(text)) }

		roomy := TrimUsers(story, 5000, bytesOf, keep)
		require.Len(t, roomy, len(story))
		assert.Equal(t, fmt.Sprint(len(long)), roomy[1].Ref)
		assert.Regexp(t, `(?s)^start .*\[…\].* end$`, roomy[1].Text)
		assert.Equal(t, long, story[1].Text, "the original was modified")

		assert.Equal(t, []string{rule, long, fmt.Sprintf(chatter, 49), long}, texts(TrimUsers(story, 85, bytesOf, keep)))
	}
}

func TestARepeatStandsOnce(t *testing.T) {
	poll := digest.Entry{Kind: digest.Call, Text: "status job=1", Output: "running"}
	done := digest.Entry{Kind: digest.Call, Text: "status job=1", Output: "done"}
	got := Fade([]digest.Entry{poll, said("yes"), poll, said("yes"), poll, done}, 1000, 1000, false, bytesOf)
	poll.Times = 3
	assert.Equal(t, []digest.Entry{said("yes"), said("yes"), poll, done}, got)
}

func TestFailuresOutlastSuccessesAndDetailFadesWithAge(t *testing.T) {
	var story []digest.Entry
	for i := range 60 {
		outcome := "erstattet"
		if i%20 == 5 {
			outcome = "abgelehnt"
		}
		story = append(story,
			digest.Entry{Kind: digest.Call, Text: fmt.Sprint("lesen nr=", i), Output: strings.Repeat("Ein langer Satz. ", 100)},
			digest.Entry{Kind: digest.Call, Text: fmt.Sprint("erstatten nr=", i), Output: outcome})
	}
	tight := Fade(story, 2500, 2500, false, bytesOf)
	assert.Subset(t, texts(tight), []string{"erstatten nr=5", "erstatten nr=25", "erstatten nr=45", "erstatten nr=59"})
	assert.NotContains(t, texts(tight), "erstatten nr=6")
	assert.LessOrEqual(t, (&fader{count: bytesOf}).tokens(tight), 2500)

	roomy := Fade(story, 40_000, 40_000, false, bytesOf)
	require.Len(t, roomy, len(story))
	assert.Greater(t, len(roomy[118].Output), 2*len(roomy[0].Output))
}

func TestWhatDefinesTheLiveTaskStaysWhole(t *testing.T) {
	plan, todos := strings.Repeat("Do this step. ", 100), "TodoWrite todos="+strings.Repeat("item ", 200)
	story := []digest.Entry{
		{Kind: digest.Call, Text: "TodoWrite todos=old"},
		{Kind: digest.Assistant, Text: plan},
		{Kind: digest.User, Text: "Yes, do that.", Latest: true},
		{Kind: digest.Call, Text: todos},
		{Kind: digest.Assistant, Text: "Working."},
	}
	assert.Equal(t, []string{plan, "Yes, do that.", todos}, texts(Fade(story, 0, 5000, false, bytesOf)))
	assert.Equal(t, []string{plan, "Yes, do that."}, texts(Fade(story, 0, 5000, true, bytesOf)), "a newer list follows the digest")
	assert.LessOrEqual(t, (&fader{count: bytesOf}).tokens(Fade(story, 900, 900, false, bytesOf)), 900, "unless it cannot fit")
}
