package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/winnow/winnow/llm"
)

// This file names and collects the texts that a compaction removes.

// refBytes of SHA-256 make a reference: short enough to cite often, and with odds
// of one in 56,000 that any two of 100,000 texts collide.
const refBytes = 6

// RefLen is the number of hexadecimal digits in a reference.
const RefLen = 2 * refBytes

// Ref returns the reference under which a text is archived.
func Ref(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:refBytes])
}

// IsRef reports whether s has the form of a reference.
func IsRef(s string) bool { return len(s) == RefLen && strings.Trim(s, "0123456789abcdef") == "" }

// MediaText returns the form in which media is archived.
func MediaText(m llm.Media) string {
	if m.Data == "" {
		return m.URL
	}
	return "data:" + m.MIME + ";base64," + m.Data
}

// Batch collects the texts that one attempt at a compaction wants archived. It
// writes nothing itself, so an attempt that is dropped leaves nothing behind. A nil
// Batch has no archive behind it, and keeps nothing.
type Batch struct {
	load func(ref string) (string, bool)
	// readOnly is set when the store cannot be written. Nothing new may be cited then.
	readOnly bool

	refs  map[string]string // by text
	texts map[string]string // by reference
	// loaded holds the texts that were read from the archive, by reference.
	loaded map[string]string
}

// NewBatch returns an empty batch. It reads what is archived already through load.
func NewBatch(load func(ref string) (string, bool), readOnly bool) *Batch {
	return &Batch{load: load, readOnly: readOnly, refs: map[string]string{}, texts: map[string]string{}, loaded: map[string]string{}}
}

// Texts returns what is to be written, by reference.
func (b *Batch) Texts() map[string]string { return b.texts }

// Loaded returns the texts that [Batch.Original] has read from the archive.
func (b *Batch) Loaded() []string { return slices.Collect(maps.Values(b.loaded)) }

// Original returns the text that p had before any compaction, and true. If the
// archive no longer has that text, it returns the text that p has now, and false.
func (b *Batch) Original(p llm.Part) (string, bool) {
	if p.Ref == "" {
		return p.Text, true
	}
	if b == nil {
		return p.Text, false
	}
	if text, ok := b.texts[p.Ref]; ok {
		return text, true
	}
	if text, ok := b.load(p.Ref); ok {
		b.loaded[p.Ref] = text
		return text, true
	}
	return p.Text, false
}

// Keep adds a text to the batch and returns its reference. It returns "" if the text
// is empty or could not be read back.
func (b *Batch) Keep(text string) string {
	if b == nil || b.readOnly || text == "" {
		return ""
	}
	if b.refs[text] == "" {
		ref := Ref(text)
		b.refs[text], b.texts[ref] = ref, text
	}
	return b.refs[text]
}

// KeepPart is Keep for the original text of p.
func (b *Batch) KeepPart(p llm.Part) string {
	if text, ok := b.Original(p); ok {
		return b.Keep(text)
	}
	return ""
}

// StubRef returns the reference that a stub for p carries, given what KeepPart
// returned for it. A stub has a reference even if its text could not be archived.
func StubRef(p llm.Part, kept string) string {
	switch {
	case p.Ref != "":
		return p.Ref
	case kept != "":
		return kept
	}
	return Ref(p.Text)
}
