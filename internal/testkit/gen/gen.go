// Package gen makes up conversations for tests. Each is laid out in the way that its provider
// requires. The same [Spec] always gives the same conversation.
package gen

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow"
)

// Traits are what a conversation has besides a plain loop of calls and results.
type Traits uint

// The traits.
const (
	Parallel Traits = 1 << iota
	// ReusedIDs numbers the calls of every step from zero, unless the provider forbids that.
	ReusedIDs
	Reasoning
	// Turns adds plain replies and later messages from the user.
	Turns
	Media
	Pins
	Nudges
	// Pending adds calls whose results come some steps later, or never.
	Pending
	// ServerTools adds tools that Anthropic or OpenAI run themselves. Some of Anthropic's have
	// their result in the next step.
	ServerTools
	// Reminders are system messages in mid-history.
	Reminders
	// Fenced replaces tool calls with shell commands in the text of replies.
	Fenced
	// OddOpening starts with a greeting, several user messages, or none.
	OddOpening
	// Huge adds results, calls and user messages that are larger than the window.
	Huge
	// Broken adds calls without results, results without calls, doubled results and blank text.
	Broken

	All = Broken<<1 - 1
)

// A marked message also has one of these prefixes on its text or its id, so that a classifier can
// find the mark again in a request body.
const (
	PinPrefix     = "Pinned: "
	NudgePrefix   = "Nudge: "
	PendingPrefix = "pending_"
)

// Spec describes a conversation.
type Spec struct {
	Seed     uint64
	Provider winnow.Provider
	Traits   Traits
	Steps    int
	// Window is the number of tokens that texts are sized for: an ordinary step
	// takes about a fifteenth of it.
	Window int
}

// Messages returns the conversation's full history.
func (s Spec) Messages() []winnow.Message {
	g := generator{Spec: s, rng: rand.New(rand.NewPCG(s.Seed, uint64(s.Traits)))}
	g.opening()
	for g.step = 1; g.step <= s.Steps; g.step++ {
		if g.sometimes(Turns, 6) {
			g.plainStep()
		} else if g.Traits&Fenced != 0 {
			g.fencedStep()
		} else {
			g.toolStep()
		}
		if g.Provider != winnow.Gemini && g.sometimes(Reminders, 5) {
			g.add(winnow.System(fmt.Sprintf("Reminder: the task list has %d open items.", g.rng.IntN(4))))
		}
	}
	return g.messages
}

// Requests returns the lengths of a history at which a model is called.
func Requests(history []winnow.Message) []int {
	var lengths []int
	for i := 1; i < len(history); i++ {
		if history[i].Role == winnow.RoleAssistant && history[i-1].Role != winnow.RoleAssistant {
			lengths = append(lengths, i)
		}
	}
	return append(lengths, len(history))
}

type generator struct {
	Spec
	rng      *rand.Rand
	messages []winnow.Message
	step     int
	// serial makes texts distinct, so that a test can follow each by its content.
	serial int
	// waiting holds the results of pending calls. searching is the id of a server tool's use
	// that has no result yet.
	waiting   []winnow.Part
	searching string
}

func (g *generator) add(messages ...winnow.Message) { g.messages = append(g.messages, messages...) }

// sometimes is true once in n times, if the conversation has the trait.
func (g *generator) sometimes(t Traits, n int) bool { return g.Traits&t != 0 && g.rng.IntN(n) == 0 }

// resultsInUser reports whether a step's results share one user message.
func (g *generator) resultsInUser() bool {
	return g.likeAnthropic() || g.Provider == winnow.Gemini
}

// likeAnthropic reports whether call ids must be unique, and text may follow results in a message.
func (g *generator) likeAnthropic() bool {
	return g.Provider == winnow.Anthropic || g.Provider == winnow.BedrockConverse
}

// byName reports whether calls have no ids, so that a result names its tool instead.
func (g *generator) byName() bool { return g.Provider == winnow.Gemini || g.Provider == winnow.Ollama }

func (g *generator) opening() {
	if !g.resultsInUser() {
		g.add(winnow.System("You are a careful programmer. " + g.prose(20)))
	}
	if g.Traits&OddOpening != 0 {
		switch g.rng.IntN(4) {
		case 0:
			g.add(winnow.Assistant("Hello. What shall we work on?"))
		case 1:
			g.add(winnow.User("Working directory: /srv/shop. " + g.prose(20)))
		case 2:
			g.add(winnow.Message{Role: winnow.RoleUser, Parts: []winnow.Part{g.image()}})
		case 3:
			if len(g.messages) > 0 {
				return
			}
		}
	}
	g.add(winnow.User("Make the tests pass. " + g.prose(30)))
}

func (g *generator) user() winnow.Message {
	m := winnow.User(g.prose(5 + g.rng.IntN(30)))
	switch {
	case g.sometimes(Pins, 3):
		m.Pinned, m.Parts[0].Text = true, PinPrefix+m.Parts[0].Text
	case g.sometimes(Huge, 6):
		m.Parts[0].Text += "\n" + g.log(g.huge())
	}
	if g.sometimes(Media, 3) {
		m.Parts = append(m.Parts, g.image())
		if g.Provider == winnow.Ollama {
			slices.Reverse(m.Parts) // Its images come before the text.
		}
	}
	return m
}

func (g *generator) nudge() winnow.Message {
	m := winnow.User(NudgePrefix + g.prose(15))
	m.Nudge = true
	return m
}

func (g *generator) plainStep() {
	g.reply(text(g.prose(10 + g.rng.IntN(g.Window/20))))
	if g.sometimes(Nudges, 3) {
		g.add(g.nudge())
	} else {
		g.add(g.user())
	}
}

func (g *generator) fencedStep() {
	path := g.path()
	g.reply(text(g.prose(10) + "\n```bash\ncat " + path + "\n```"))
	output := winnow.User(g.source(path, g.size()))
	output.ToolOutput = true
	g.add(output)
}
