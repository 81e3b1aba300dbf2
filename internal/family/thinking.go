package family

import (
	"regexp"
	"strconv"
)

// claudeVersion matches both claude-3-7-sonnet and claude-sonnet-4-5-20250929.
var claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d{1,2}))?(?:\D|$)`)

// Claude returns a Claude model's version times 100, such as 405 for 4.5, or 0
// if the name has none.
func Claude(model string) int {
	m := claudeVersion.FindStringSubmatch(model)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return major*100 + minor
}

// ManualThinking reports whether a Claude model can use manual thinking, under
// which the current turn must begin with its thinking block. Those models do not
// bind thinking to its prefix. Later and unknown ones are taken to.
func ManualThinking(model string) bool {
	version := Claude(model)
	return version > 0 && version <= 406
}
