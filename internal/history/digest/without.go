package digest

import "slices"

// Without returns the digest without the entries, names and excerpts for which gone is true. A
// call stays if only its output goes. The summary and the pinned notes are left as they are.
func (d Digest) Without(gone func(piece string) bool) Digest {
	story, gap := make([]Entry, 0, len(d.Story)), false
	for _, e := range d.Story {
		if gone(e.Text) || gone(e.Name) {
			gap = gap || e.Gap
			continue
		}
		if gone(e.Output) {
			e.Output = ""
		}
		e.Gap, gap = e.Gap || gap, false
		story = append(story, e)
	}
	d.Story, d.Sources = story, slices.DeleteFunc(slices.Clone(d.Sources), func(s Source) bool { return gone(s.Title) })
	for i := range d.Sources {
		s := &d.Sources[i]
		for _, pieces := range []*[]string{&s.Used, &s.Seen, &s.Wrote, &s.Saw} {
			*pieces = slices.DeleteFunc(slices.Clone(*pieces), gone)
		}
	}
	if gone(d.Latest) {
		d.Latest = ""
	}
	return d
}

// Pieces returns all that the digest has from the conversation, without its own wording and the pinned notes.
func (d Digest) Pieces() []string {
	pieces := []string{d.Summary}
	d.Without(func(piece string) bool {
		pieces = append(pieces, piece)
		return false
	})
	return pieces
}
