package winnow

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// refBytes of SHA-256 make a reference: short enough to cite often, and with
// odds of one in 56,000 that any two of 100,000 texts collide.
const refBytes = 6

func refOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:refBytes])
}

// archive is one pass's view of the store. It only collects what is to be
// written, so that a pass that is dropped leaves nothing behind.
type archive struct {
	// load reads the store.
	load func(ref string) (string, bool)
	// readOnly is set once a write has failed: nothing new may then be cited.
	readOnly bool

	refs   map[string]string // by text
	staged map[string]string // by reference
}

func (a *archive) original(p Part) (string, bool) {
	if p.Ref == "" {
		return p.Text, true
	}
	if a == nil {
		return p.Text, false
	}
	if text, ok := a.staged[p.Ref]; ok {
		return text, true
	}
	if text, ok := a.load(p.Ref); ok {
		return text, true
	}
	return p.Text, false
}

func (a *archive) keep(text string) string {
	if a == nil || a.readOnly || text == "" {
		return ""
	}
	if a.refs[text] == "" {
		ref := refOf(text)
		a.refs[text], a.staged[ref] = ref, text
	}
	return a.refs[text]
}

// Original returns p's text as it was before any compaction, if the archive
// still has it, and otherwise as it is.
func (r Request) Original(p Part) string {
	text, _ := r.archive.original(p)
	return text
}

// Keep archives p's original text and returns the reference to cite for it. It
// returns "" if that could not be read back, as when a strategy is used alone.
// What a strategy removes is archived whether or not it calls Keep.
func (r Request) Keep(p Part) string {
	if text, ok := r.archive.original(p); ok {
		return r.archive.keep(text)
	}
	return ""
}

// Cut returns p with only head, a note in brackets, and tail for content. The
// note should say what went; Cut adds how to get it back.
func (r Request) Cut(p Part, head, note, tail string) Part {
	ref := r.Keep(p)
	if ref != "" {
		note += "; " + strings.TrimSpace(r.RecallTool+" ref "+ref)
	}
	p.Ref = refFor(p, ref)
	p.Text, p.Media = head+"["+note+"]"+tail, nil
	return p
}

// mediaText is the form in which media is archived.
func mediaText(m Media) string {
	if m.Data == "" {
		return m.URL
	}
	return "data:" + m.MIME + ";base64," + m.Data
}
