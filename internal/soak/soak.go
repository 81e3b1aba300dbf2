// Package soak sets the length of the tests that gain from running long. They run briefly
// in "make test", and at full length in "make soak".
package soak

import "os"

// On reports whether the environment asks for the full length.
func On() bool { return os.Getenv("WINNOW_SOAK") != "" }

// Size returns full in a soak run, and quick in any other.
func Size(quick, full int) int {
	if On() {
		return full
	}
	return quick
}
