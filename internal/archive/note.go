package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Note is a kind of text that Winnow keeps in the archive for its own use. A store has no other place
// where something large can be written once and read only when it is needed.
//
// The reference of a note is longer than that of a removed text, and starts with the digit of its
// kind. So a list of references shows which are notes, and no model can ask for one.
type Note byte

// The kinds of note. Their digits are part of the stored format.
const (
	// Checkpoint is the body of a checkpoint. The state names its reference, and the engine removes
	// it once the state no longer does. If it is lost sooner, the compaction is made again.
	Checkpoint Note = 'c'
	// Catalog says who or what the texts of one compaction came from.
	Catalog Note = 'a'
	// Damaged is a state that could not be read, set aside for a person to look at.
	Damaged Note = 'b'
	// The digits d and e are those of the search index of format 2, which is removed on sight.
)

const noteRefLen = 32

// Ref returns the reference for a note of this kind.
func (n Note) Ref(text string) string {
	sum := sha256.Sum256([]byte(text))
	return string(n) + hex.EncodeToString(sum[:])[:noteRefLen-1]
}

// Owns reports whether ref is that of a note of this kind.
func (n Note) Owns(ref string) bool { return len(ref) == noteRefLen && ref[0] == byte(n) }

// IsMedia reports whether an archived text is the content of an image or another file.
func IsMedia(text string) bool {
	const longestType = 255
	return strings.HasPrefix(text, "data:") && strings.Contains(text[:min(len(text), longestType)], ";base64,")
}
