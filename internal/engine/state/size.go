package state

import "github.com/winnow/winnow/compaction"

// Bytes estimates the memory that s takes.
func (s State) Bytes() int {
	const entryBytes, checkpointBytes, slotBytes, partBytes, contentBytes, markBytes = 256, 256, 64, 16, 192, 16
	n := entryBytes * (len(s.Ledger) + len(s.Calls))
	for _, note := range s.Notes {
		n += len(note)
	}
	for _, a := range s.Attachments {
		n += entryBytes + len(a.Text)
	}
	for _, c := range s.Checkpoints {
		n += checkpointBytes + slotBytes*len(c.View) + markBytes*len(c.Trace) + len(c.Quotes) + len(c.Sizes)
		for i := range c.View {
			for _, p := range c.View[i].Parts {
				if n += partBytes; p.Content != nil {
					n += contentBytes + len(p.Content.Text) + len(p.Content.Signature)
					for _, media := range p.Content.Media {
						n += len(media.Data)
					}
				}
			}
		}
	}
	return n
}

// HasSettings reports whether s holds anything that the harness has set, and that no history can give back.
func (s *State) HasSettings() bool {
	return len(s.Notes)+len(s.Unpinned) > 0 || s.Policy != compaction.Policy{} || s.Due != ""
}
