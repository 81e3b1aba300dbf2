// Package twin reads the messages of package winnow as those of package llm, and back,
// without copying them.
//
// The two packages declare the same types twice. An alias would avoid that, but it would
// hide the fields from "go doc", and the API check counts it as a break. Copying would be
// safe, but a call with nothing to do would then spend most of its time on it, as
// BenchmarkConversion shows. So the types are kept identical in memory, which package unsafe
// allows a conversion to rely on, and TestTwinsAreIdenticalInMemory holds them to that.
package twin

import "unsafe"

// Cast returns v as its twin. It may be used only for a Prompt, a Message or a Part, or for a
// slice of messages or parts.
func Cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }
