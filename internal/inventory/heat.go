package inventory

import (
	"path"
	"strings"

	"github.com/winnow/winnow/internal/clip"
)

// heat is when a file was last touched and last changed, by step.
type heat struct{ touched, changed int }

const (
	// The half-lives, in steps, of having touched a file and of having changed it.
	// A touch weighs half as much as a change.
	touchLife, changeLife, touchWeight = 30, 60, 0.5
	// sharedWarmth is how much of its files' warmth a command that read several has.
	sharedWarmth = 0.7
)

// title returns the name under which a file is listed. A relative and an absolute
// path to one file share the form that came first.
func (inv *Inventory) title(file string) string {
	file = clip.Line(file, titleBytes)
	base := path.Base(file)
	for _, known := range inv.paths[base] {
		if known == file || path.IsAbs(known) != path.IsAbs(file) && (strings.HasSuffix(known, "/"+file) || strings.HasSuffix(file, "/"+known)) {
			return known
		}
	}
	const alike = 16 // files of one name that are compared; more are only listed apart
	if len(inv.paths[base]) < alike {
		inv.paths[base] = append(inv.paths[base], file)
	}
	return file
}

func (inv *Inventory) touch(title string, step int, changed bool) {
	h := inv.heat[title]
	if h.touched = max(h.touched, step); changed {
		h.changed = max(h.changed, step)
	}
	inv.heat[title] = h
}

// warmth is how much a file is being worked on, from 0 to 1.5.
func (inv *Inventory) warmth(title string) float64 {
	h, known := inv.heat[title]
	if !known {
		return 0
	}
	w := touchWeight * inv.fade(h.touched, touchLife)
	if h.changed > 0 {
		w += inv.fade(h.changed, changeLife)
	}
	return w
}

// warm sets each source's warmth. A command that read several files has some of theirs.
func (inv *Inventory) warm() {
	for _, s := range inv.sources {
		if s.File {
			s.warmth = inv.warmth(s.Title)
		}
		for _, file := range s.read {
			s.warmth = max(s.warmth, sharedWarmth*inv.warmth(file))
		}
	}
}
