package view

import (
	"slices"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// Attachment is what automatic recall found for one message of the user's. It never changes once it is made.
type Attachment struct {
	// At is the message's index in the view, and Hash identifies the view up to and including it. So an
	// attachment lasts exactly as long as the prompt cache that holds it.
	At   int          `json:"at"`
	Hash history.Hash `json:"hash"`
	// Under is the hash of the checkpoint under which the history was last seen to hold the passages.
	Under history.Hash `json:"under,omitzero"`
	// Text is "" if nothing was found.
	Text     RawText              `json:"text,omitempty"`
	Passages []compaction.Passage `json:"passages,omitempty"`
}

// Holds reports whether the view has the message that a was made for.
func (v View) Holds(a *Attachment) bool {
	return a.At >= 0 && a.At < v.Chain.Len() && v.Chain.Prefix(a.At+1) == a.Hash
}

// attach adds to the view's messages the attachments that belong there, and reports whether there were
// any. A caller that feeds results back has them in place already.
func (v *View) attach(attachments []*Attachment) (changed bool) {
	for _, a := range attachments {
		if a.Text == "" || !v.Holds(a) || history.HasAttachment(&v.Messages[a.At]) {
			continue
		}
		if !changed {
			v.Messages, changed = slices.Clone(v.Messages), true
		}
		m := &v.Messages[a.At]
		m.Parts = append(slices.Clip(m.Parts), history.Text(string(a.Text)))
	}
	return changed
}

// Marked returns a copy of messages, which start with c's view, with the references of its stubs and the
// other marks that a provider's format has no place for.
func (c *Checkpoint) Marked(messages []llm.Message) []llm.Message {
	messages = history.Clone(messages)
	for i, slot := range c.View {
		m := &messages[i]
		m.Nudge, m.ToolOutput = m.Nudge || slot.Nudge, m.ToolOutput || slot.ToolOutput
		for j, p := range slot.Parts[:min(len(slot.Parts), len(m.Parts))] {
			if p.Content != nil {
				m.Parts[j].Ref, m.Parts[j].ToolOutput = p.Content.Ref, m.Parts[j].ToolOutput || p.Content.ToolOutput
			}
		}
	}
	return messages
}
