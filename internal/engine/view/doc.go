// Package view works out the request as it stands: the caller's history with the [Checkpoint] of its last
// compaction applied to it. It does no I/O.
package view
