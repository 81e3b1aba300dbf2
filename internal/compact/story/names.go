package story

import (
	"math"
	"strings"

	"github.com/winnow/winnow/internal/history/digest"
)

// name is a word that cannot be guessed: an identifier, a file's name or an id.
type name struct {
	text   string
	source *source
	// used is the total weight of the agent's uses of the name, and seen is about the number of
	// outputs that held it. usedAt and seenAt are the last steps at which each happened.
	used, seen     float64
	usedAt, seenAt int
	// declared says that the name followed a keyword such as "func". shown says that the request
	// still shows it.
	declared bool
	shown    bool
	// stamp is the number of the last text that held the name. It keeps one text from counting
	// twice.
	stamp int
}

// These are the weights of one use of a name. It may be in a call, in prose, or in an excerpt of
// the agent's own writing that the last digest kept.
const inCall, inProse, inExcerpt = 1, 0.6, 0.7

func (inv *Inventory) name(word string, s *source) *name {
	n := inv.names[word]
	if n == nil {
		n = &name{text: word}
		inv.names[word], inv.ordered = n, append(inv.ordered, n)
	}
	// A name belongs to the first file that had it, or else to the latest command.
	if s != nil && (n.source == nil || !n.source.File) {
		n.source = s
	}
	return n
}

// use notes the names in something that the agent or the user wrote.
func (inv *Inventory) use(s *source, text string, step int, weight float64) {
	inv.texts++
	eachName(text, func(word, before string) {
		n := inv.name(word, s)
		if n.stamp != inv.texts {
			n.used, n.usedAt, n.stamp = n.used+weight, max(n.usedAt, step), inv.texts
		}
		n.declared = n.declared || declares(before)
	})
}

// see notes the names in an output.
func (inv *Inventory) see(s *source, text string, step int) {
	inv.texts++
	eachName(text, func(word, before string) {
		n := inv.name(word, s)
		if n.stamp != inv.texts {
			n.seen, n.seenAt, n.stamp = n.seen+1, max(n.seenAt, step), inv.texts
		} else {
			n.seen += again
		}
		if !n.declared && declares(before) {
			n.declared, n.source = true, s
		}
	})
}

const (
	// again is the weight of each repeat of a name within one output.
	again = 0.1
	// One use by the agent counts for as much as usedFactor sightings in outputs. Both totals are
	// raised to the power of diminishing, so that repeats add less and less.
	usedFactor, diminishing = 6, 0.7
	// A declared name is likelier to be wanted, and a hash that was only seen is less likely.
	declaredFactor, hashFactor = 1.5, 0.4
	// nameLife is the half-life of a use or a sighting, in steps.
	nameLife = 60
)

// ranking returns the weight of the name at place i of n in a digest's list.
func ranking(i, n int) float64 { return 2.5 - 1.5*float64(i)/float64(n) }

// recallNames restores the names that a digest lists for a source. A digest stores no weights, so
// those are estimated from the order of the names.
func (inv *Inventory) recallNames(s *source, was digest.Source) {
	for i, word := range was.Used {
		n := inv.name(word, s)
		n.used, n.usedAt = ranking(i, len(was.Used)), was.Step
	}
	for i, word := range was.Seen {
		n := inv.name(word, s)
		n.seen, n.seenAt = ranking(i, len(was.Seen)), was.Step
	}
}

// fade returns the weight of something that happened at a step. The weight starts at 1, is a half
// after life steps, and falls slowly from there.
func (inv *Inventory) fade(step int, life float64) float64 {
	return life / (life + float64(max(inv.now-step, 0)))
}

// worth estimates how likely the agent is to need the name. It is good only for comparing names.
func (inv *Inventory) worth(n *name) float64 {
	w := usedFactor*math.Pow(n.used, diminishing)*inv.fade(n.usedAt, nameLife) + math.Pow(n.seen, diminishing)*inv.fade(n.seenAt, nameLife)
	if n.declared {
		w *= declaredFactor
	}
	if n.source != nil {
		w *= 1 + n.source.warmth
	}
	if n.used == 0 && strings.Trim(n.text, "0123456789abcdef") == "" {
		w *= hashFactor
	}
	return w
}

// guessable reports whether a name is probably a library's, such as parseInt or req.body, which the model
// knows already: it is short, the project was not seen to declare it, and the agent has not used it.
func (n *name) guessable() bool {
	const short = 12 // bytes
	return !n.declared && n.used == 0 && len(n.text) < short && !strings.ContainsAny(n.text, "0123456789_")
}
