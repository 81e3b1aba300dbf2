package replay

import (
	"path/filepath"
	"strings"
)

// labels shortens each path to the fewest of its last elements that tell it from
// the others. A picker is narrow, and the paths in one folder all begin alike.
func labels(paths []string) []string {
	endings, uses := make([][]string, len(paths)), map[string]int{}
	for i, path := range paths {
		elements := strings.Split(filepath.ToSlash(path), "/")
		for from := len(elements) - 1; from >= 0; from-- {
			ending := strings.Join(elements[from:], "/")
			endings[i] = append(endings[i], ending)
			uses[ending]++
		}
	}
	short := make([]string, len(paths))
	for i := range paths {
		for _, ending := range endings[i] {
			if short[i] = ending; uses[ending] == 1 {
				break
			}
		}
	}
	return short
}
