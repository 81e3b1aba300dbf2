// Package promise holds only tests. They check the promise of package winnow from end to
// end, through the public API and with every strategy: on random conversations, on known
// faults, against a strict provider, and on the corpus.
package promise
