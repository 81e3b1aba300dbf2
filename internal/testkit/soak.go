package testkit

import (
	"os"
	"testing"
)

// This file sets the length of the tests that gain from running long. They run briefly
// in "make test", and at full length in "make soak".

// Soaking reports whether the environment asks for the full length.
func Soaking() bool { return os.Getenv("WINNOW_SOAK") != "" }

// SoakSize returns full in a soak run, and quick in any other.
func SoakSize(quick, full int) int {
	if Soaking() {
		return full
	}
	return quick
}

// Sequential marks a long test that does one thing at a time, and so gains little from the race
// detector. It skips the test under the flag -short, which "make race" sets.
func Sequential(t *testing.T) {
	if testing.Short() {
		t.Skip("this test is long and sequential")
	}
}
