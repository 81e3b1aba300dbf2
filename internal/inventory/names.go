package inventory

import (
	"math"
	"strings"

	"github.com/winnow/winnow/internal/digest"
)

// name is a word that cannot be guessed: an identifier, a file's name or an id.
type name struct {
	text   string
	source *source
	// used is the weight of the agent's uses of it, and seen the number of
	// outputs that held it. usedAt and seenAt are the last steps.
	used, seen     float64
	usedAt, seenAt int
	// declared says that it stood where code declares a name.
	declared bool
	shown    bool
	// stamp keeps one text from counting a name twice.
	stamp *byte
}

// What one use of a name weighs, by where it came.
var (
	calling    = T("calling", 1)
	saying     = T("saying", 0.6)
	asking     = T("asking", 0.6)
	oldWriting = T("oldWriting", 0.7)
)

const (
	leastName, mostName = 5, 64 // bytes
)

type class uint8

const (
	lower class = 1 << iota
	upper
	digit
	underscore
	// hump is a capital after a small letter.
	hump
)

func classOf(c byte) class {
	switch {
	case 'a' <= c && c <= 'z':
		return lower
	case 'A' <= c && c <= 'Z':
		return upper
	case '0' <= c && c <= '9':
		return digit
	case c == '_':
		return underscore
	}
	return 0
}

// eachName visits the names in a text: words that are written as code is, and
// plain words joined by a dot, as in main.go or req.body. Ordinary words are left
// out, since the model can spell them unaided.
func eachName(text string, visit func(word string, declared bool)) {
	previous, stem := "", 0 // the word before, and where its hyphenated run starts
	for i := 0; i < len(text); {
		if classOf(text[i]) == 0 {
			i++
			continue
		}
		start, shape := i, class(0)
		for last := class(0); i < len(text); i++ {
			c := classOf(text[i])
			if c == 0 {
				break
			}
			if shape |= c; c == upper && last == lower {
				shape |= hump
			}
			last = c
		}
		word := text[start:i]
		joint := byte(0)
		if start > 1 && classOf(text[start-2]) != 0 {
			joint = text[start-1]
		}
		if len(word) >= leastName && len(word) <= mostName && shape&(digit|underscore|hump) != 0 {
			visit(word, joint == ' ' && declares(previous))
		} else if joint == '.' && shape == lower && i-stem >= leastName && i-stem <= mostName {
			visit(text[stem:i], false)
		}
		if previous = word; joint != '-' {
			stem = start
		}
	}
}

func declares(word string) bool {
	switch word {
	case "func", "function", "def", "fn", "fun", "class", "struct", "interface", "enum", "type", "trait", "const", "define":
		return true
	}
	return false
}

func (inv *Inventory) name(word string, s *source) *name {
	n := inv.names[word]
	if n == nil {
		n = &name{text: word}
		inv.names[word], inv.ordered = n, append(inv.ordered, n)
	}
	// A name belongs to the first file that had it, or else to the latest command.
	if s != nil && (n.source == nil || !n.source.File && s.Title != talkTitle) {
		n.source = s
	}
	return n
}

// use notes the names in something that the agent or the user wrote.
func (inv *Inventory) use(s *source, text string, step int, weight float64) {
	stamp := new(byte)
	eachName(text, func(word string, declared bool) {
		n := inv.name(word, s)
		if n.stamp != stamp {
			n.used, n.usedAt, n.stamp = n.used+weight, max(n.usedAt, step), stamp
		}
		n.declared = n.declared || declared
	})
}

// see notes the names in an output.
func (inv *Inventory) see(s *source, text string, step int) {
	stamp := new(byte)
	eachName(text, func(word string, declared bool) {
		n := inv.name(word, s)
		if n.stamp != stamp {
			n.seen, n.seenAt, n.stamp = n.seen+1, max(n.seenAt, step), stamp
		} else {
			n.seen += again
		}
		if declared && !n.declared {
			n.declared, n.source = true, s
		}
	})
}

var (
	again      = T("again", 0.1)
	oldUsed    = T("oldUsed", 1.5)
	oldSeen    = T("oldSeen", 1.5)
	usedWeight = T("usedWeight", 6)
	nameLife   = T("nameLife", 60)
	declBoost  = T("declBoost", 1.5)
	hotName    = T("hotName", 1)
	countPow   = T("countPow", 0.7)
)

// recallNames takes back a digest's names. Their order is all that is left of their weights.
func (inv *Inventory) recallNames(s *source, was digest.Source) {
	for i, word := range was.Used {
		n := inv.name(word, s)
		n.used, n.usedAt = 1+oldUsed*(1-float64(i)/float64(len(was.Used))), was.Step
	}
	for i, word := range was.Seen {
		n := inv.name(word, s)
		n.seen, n.seenAt = 1+oldSeen*(1-float64(i)/float64(len(was.Seen))), was.Step
	}
}

// fade falls from 1 to a half as a step becomes life steps old, and slowly after that.
func (inv *Inventory) fade(step int, life float64) float64 {
	return life / (life + float64(max(inv.now-step, 0)))
}

// worth is how likely the agent is to need the name, on no particular scale.
func (inv *Inventory) worth(n *name) float64 {
	w := usedWeight*math.Pow(n.used, countPow)*inv.fade(n.usedAt, nameLife) + math.Pow(n.seen, countPow)*inv.fade(n.seenAt, nameLife)
	if n.declared {
		w *= declBoost
	}
	if n.source != nil {
		w *= 1 + hotName*inv.warmth(n.source)
	}
	if strings.Trim(n.text, "0123456789") == "" {
		w /= 4
	}
	return w
}

var (
	touchLife  = T("touchLife", 30)
	changeLife = T("changeLife", 60)
	touchW     = T("touchW", 0.5)
)

// warmth is how much a source is being worked on, from 0 to about 1.
func (inv *Inventory) warmth(s *source) float64 {
	h := inv.heat[s.Title]
	if h == nil || !s.File {
		return 0
	}
	w := touchW * inv.fade(h.touched, touchLife)
	if h.changed > 0 {
		w += inv.fade(h.changed, changeLife)
	}
	return w
}
