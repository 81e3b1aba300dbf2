package story

import (
	"path"
	"strings"

	"github.com/winnow/winnow/internal/plaintext"
)

// heat holds the last step that touched a file, and the last step that changed it.
type heat struct{ touched, changed int }

const (
	// touchLife and changeLife are the numbers of steps after which a touch and a change count for
	// half. A touch starts at touchWeight, and a change starts at 1.
	touchLife, changeLife, touchWeight = 30, 60, 0.5
	// A command that read several files gets this share of the warmth of the warmest.
	sharedWarmth = 0.7
)

// title returns the name under which a file is listed. A relative and an absolute
// path to one file share the form that came first.
func (inv *Inventory) title(file string) string {
	file = plaintext.Line(file, titleBytes)
	base := path.Base(file)
	for _, known := range inv.paths[base] {
		if known == file || path.IsAbs(known) != path.IsAbs(file) && (strings.HasSuffix(known, "/"+file) || strings.HasSuffix(file, "/"+known)) {
			return known
		}
	}
	const alike = 16 // At most this many files with one base name are compared. Others may be listed twice.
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

// warmth returns how much a file is being worked on, from 0 to 1.5.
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
