// Package tooluse recognises what an agent does with its tools: the files that a call reads and changes,
// and the conventions by which harnesses put calls and their output into plain text.
//
// It sees one call or one text at a time. So it reports what was asked for, whether or not that succeeded, and
// leaves it to package history to judge whether a convention is really followed. It errs on the safe side: a
// path that only a running shell could work out is left out, and a read that might not show all of its lines
// is partial. What a script or a compiler does to files is not seen.
package tooluse
