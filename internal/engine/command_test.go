package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

func TestCommandSettings(t *testing.T) {
	for _, c := range []struct {
		commands []string
		want     string
	}{
		{[]string{""}, "auto · trigger default · target default"},
		{[]string{" Status\n"}, "auto · trigger default · target default"},
		{[]string{"off"}, "off · trigger default · target default"},
		{[]string{"OBSERVE"}, "observe · trigger default · target default"},
		{[]string{"off", "on"}, "auto · trigger 80% · target default"},
		{[]string{"400k", "off", "on"}, "auto · trigger 400k · target default"},
		{[]string{"70"}, "auto · trigger 70% · target default"},
		{[]string{"off", "70%"}, "auto · trigger 70% · target default"},
		{[]string{"observe", "1.5M"}, "observe · trigger 1.5m · target default"},
		{[]string{"400k", "threshold \t 60"}, "auto · trigger 60% · target default"},
		{[]string{"target 25"}, "auto · trigger default · target 25%"},
		{[]string{"off", "target 95%"}, "off · trigger default · target 95%"},
	} {
		conv := newConversation(t, &folding{}, winnow.Options{})
		var reply string
		for _, args := range c.commands {
			reply = conv.say(args)
		}
		assert.Equal(t, "0% of 100k · "+c.want+" · window as set", reply, c.commands)
		assert.Equal(t, reply, conv.status().String())
	}

	c := newConversation(t, &folding{}, winnow.Options{Policy: winnow.Policy{Trigger: winnow.Trigger{Percent: 65}}})
	assert.Contains(t, c.say("on"), "trigger 65%", "a shared trigger is one already chosen")
	c.say("fraction 40")
	assert.Equal(t, 40, c.status().Policy.MinBatch)
}

func TestCommandAnswersBadTextWithTheUsage(t *testing.T) {
	c := newConversation(t, &folding{}, winnow.Options{})
	usage := c.say("help")
	for _, word := range []string{"status", "on", "off", "observe", "70%", "400k", "threshold", "target", "fraction", "now", "help"} {
		assert.Contains(t, usage, " "+word)
	}
	for _, args := range []string{
		"please", "on off", "off 5", "nowhere", "status x", "0", "100%", "500", "-5", "70 80", "threshold", "threshold x", "threshold 60 70",
		"target", "target 0", "target 96", "target 2.5", "fraction 4", "fraction 81", "fraction many", "\x1b[2J", "\xff",
	} {
		reply := c.say(args)
		assert.Contains(t, reply, usage, args)
		assert.NotContains(t, reply, "\x1b")
	}
	assert.Contains(t, c.say("fraction 81"), "from 5 to 80")
	assert.Empty(t, c.ledger())
}

func TestCommandSaysWhatWasNotDone(t *testing.T) {
	s := &flakyStore{}
	c := newConversation(t, &folding{}, winnow.Options{Store: s})
	c.say("50%")
	assert.Equal(t, "Not done: target 60% must be below the trigger, 50%.", c.say("target 60"))
	s.down.Store(true)
	for _, args := range []string{"off", "now", "status"} {
		assert.Equal(t, "Not done: loading state: connection refused.", c.say(args))
	}
	assert.Equal(t, "Not done: the strategy never compacts.", newConversation(t, strategies.NoCompact{}, winnow.Options{}).say("now"))
}

func TestCommandSaysThatAThresholdIsAlreadyPassed(t *testing.T) {
	c := newConversation(t, &folding{steps: 1}, winnow.Options{})
	c.expect(winnow.Wait, promptOf(40))
	assert.NotContains(t, c.say("45"), "already")
	assert.Contains(t, c.say("30"), "already past the trigger: compacting")
	c.expect(winnow.Compacted, promptOf(40))
	c.expect(winnow.Wait, promptOf(40))

	assert.Contains(t, c.say("30"), "already past the trigger: compacting", "the same threshold again")
	c.expect(winnow.Compacted, promptOf(40))

	assert.NotContains(t, c.say("observe"), "compacting")
	c.expect(winnow.WouldCompact, promptOf(40))
}

func TestCommandNowCompactsOnceInAnyMode(t *testing.T) {
	for mode, after := range map[winnow.Mode]winnow.Decision{winnow.ModeAuto: winnow.Wait, winnow.ModeObserve: winnow.Wait, winnow.ModeOff: winnow.Off} {
		opts := winnow.Options{Store: &flakyStore{}, Summarizers: (&fakeModel{}).only(), Policy: winnow.Policy{Mode: mode}}
		assert.Equal(t, "Compacting before the next model call.", newConversation(t, &folding{}, opts).say("now"))
		c := newConversation(t, &folding{}, opts)
		assert.True(t, c.expect(winnow.Compacted, promptOf(5)).Report.Summarized)
		c.expect(after, promptOf(6))
		assert.Equal(t, []string{"manual completed"}, c.runs())
	}
}

func TestStatusFollowsTheConversation(t *testing.T) {
	opts := winnow.Options{Store: &flakyStore{}}
	c := newConversation(t, &folding{}, opts)
	p := promptOf(20)
	p.Reserve = 10_000
	c.fit(p)
	assert.Equal(t, winnow.Budget{Used: sizeOf(p), Window: 90_000}, c.status().Budget)
	for steps := 21; steps < 45; steps++ {
		c.fit(promptOf(steps))
		assert.InDelta(t, c.status().Budget.Used, newConversation(t, &folding{}, opts).status().Budget.Used, 0.05*window, "in another process")
	}

	report := c.expect(winnow.Compacted, promptOf(95)).Report
	c.say("target 10")
	assert.Equal(t, report.Before-report.After, c.status().Saved)
	assert.Equal(t, report.After, c.status().Budget.Used)
}

func TestStatusLine(t *testing.T) {
	st := winnow.Status{
		Budget: winnow.Budget{Used: 124_000, Window: 200_000}, Saved: 90_700, Running: true,
		Policy: winnow.Policy{Mode: winnow.ModeAuto, Trigger: winnow.Trigger{Percent: 80}, Target: 25},
	}
	assert.Equal(t, "62% of 200k · auto · trigger 80% · target 25% · last saved 91k · compacting", st.String())
}

func FuzzCommand(f *testing.F) {
	for _, args := range []string{"", "on", "70%", "threshold 1.5m", "target 25", "fraction 25", "now"} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		opts := winnow.Options{Store: &flakyStore{}}
		require.NotEmpty(t, newConversation(t, &folding{}, opts).say(args))
		newConversation(t, &folding{}, opts).fit(promptOf(3))
	})
}
