// Package tooluse recognises what an agent does with its tools: the files that a call reads and changes,
// and the conventions by which harnesses put calls and their output into plain text.
package tooluse
