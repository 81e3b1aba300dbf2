package story

import (
	"fmt"
	"slices"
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

		tight := texts(TrimUsers(story, 400, bytesOf, keep))
		assert.Subset(t, tight, []string{rule, long, fmt.Sprintf(chatter, 0), fmt.Sprintf(chatter, 49)}, "what follows the rule might take it back")
		assert.NotContains(t, tight, fmt.Sprintf(chatter, 10))
	}
}

func TestNoStatementOutlastsItsCorrection(t *testing.T) {
	for statement, correction := range map[string]string{
		"The florist's budget is 640 euros, payable to Imre.": "On second thoughts, make it 915.",
		"婚礼在落叶松大厅举行，星期二开始。":                                   "不对，改到周四。",
	} {
		var story []digest.Entry
		talk := func(n int) {
			for range n {
				story = append(story, said(fmt.Sprintf("A letter came from %c%c%cton today.", 'a'+len(story)%26, 'a'+len(story)/26, 'k'+len(story)%7)))
			}
		}
		talk(5)
		story = append(story, said(statement), digest.Entry{Kind: digest.Assistant, Text: "Noted: " + statement})
		talk(9)
		story = append(story, said(correction))
		talk(40)
		for room := 0; room < 2600; room += 20 {
			kept := strings.Join(texts(TrimUsers(story, room, bytesOf, nil)), "\n")
			require.False(t, strings.Contains(kept, statement) && !strings.Contains(kept, correction), "room %d", room)
		}
	}
}

func TestALongMessageKeepsTheSentenceThatSaysSomething(t *testing.T) {
	filler := strings.Repeat("The weather was quiet and the market was busy. ", 30)
	var story []digest.Entry
	for i := range 10 {
		story = append(story, said("Go on."), digest.Entry{Kind: digest.Assistant, Text: fmt.Sprintf("%sRoute %d leaves from stand %d. %s", filler, i, 20+i, filler)})
	}
	faded := NewFader(story, false, bytesOf).To(4000, 4000)
	for i := range 10 {
		assert.Regexp(t, fmt.Sprintf(`\[…\].*Route %d leaves from stand %d`, i, 20+i), faded[2*i+1].Text)
	}
}

func TestAHandleLastsUntilItIsRedeemed(t *testing.T) {
	call := func(text, output string) digest.Entry {
		return digest.Entry{Kind: digest.Call, Text: text, Output: output}
	}
	story := []digest.Entry{
		call("export table=orders", `{"job_id": "j-4471", "state": "queued"}`),
		call("export table=users", "Gestartet: x81f3k"),
		call("export table=notes", `{"job_id": "j-9000", "state": "queued"}`),
		call("TaskCreate subject=Check the totals", "Task #1 created"),
		call("TaskUpdate taskId=1 status=started", "Updated"),
		call("TaskUpdate taskId=1 status=blocked", "Updated"),
		call("TaskCreate subject=Send the totals", "Task #2 created"),
		call("TaskUpdate taskId=2 status=completed", "Updated task #2"),
		call("export table=tags", "Started with ID: 77001"),
		{Kind: digest.Harness, Text: "<task-notification><id>77001</id>" + strings.Repeat(" ok", 300) + "</task-notification>"},
		call("collect job=j-9000", strings.Repeat("1,2,3\n", 100)),
	}
	for i := range 300 {
		story = append(story, call(fmt.Sprint("tick n=", i), "done"))
	}
	assert.Equal(t, texts([]digest.Entry{story[0], story[1], story[3], story[5]}),
		slices.DeleteFunc(texts(NewFader(story, false, bytesOf).To(1500, 1500)), func(text string) bool { return strings.HasPrefix(text, "tick") }))
}

func TestAFailureIsNotToldWithoutItsMending(t *testing.T) {
	story := []digest.Entry{{Kind: digest.Call, Text: "make", Output: "no rule", Failed: true}, {Kind: digest.Call, Text: "make", Output: "built"}}
	for i := range 40 {
		story = append(story, digest.Entry{Kind: digest.Call, Text: fmt.Sprint("tick n=", i), Output: "done"})
	}
	for room := 0; room < 1500; room += 25 {
		faded := NewFader(story, false, bytesOf).To(room, room)
		require.True(t, len(faded) == 0 || !faded[0].Failed || faded[1].Output == "built", "room %d", room)
	}
}

func TestARepeatStandsOnce(t *testing.T) {
	poll := digest.Entry{Kind: digest.Call, Text: "status job=1", Output: "running"}
	done := digest.Entry{Kind: digest.Call, Text: "status job=1", Output: "done"}
	got := NewFader([]digest.Entry{poll, said("yes"), poll, said("yes"), poll, done}, false, bytesOf).To(1000, 1000)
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
	tight := NewFader(story, false, bytesOf).To(2500, 2500)
	assert.Subset(t, texts(tight), []string{"erstatten nr=5", "erstatten nr=25", "erstatten nr=45", "erstatten nr=59"})
	assert.NotContains(t, texts(tight), "erstatten nr=6")
	assert.LessOrEqual(t, Fader{count: bytesOf}.tokens(tight), 2500)

	roomy := NewFader(story, false, bytesOf).To(40_000, 40_000)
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
	assert.Equal(t, []string{plan, "Yes, do that.", todos}, texts(NewFader(story, false, bytesOf).To(0, 5000)))
	assert.Equal(t, []string{plan, "Yes, do that."}, texts(NewFader(story, true, bytesOf).To(0, 5000)), "a newer list follows the digest")
	assert.LessOrEqual(t, Fader{count: bytesOf}.tokens(NewFader(story, false, bytesOf).To(900, 900)), 900, "unless it cannot fit")
}
