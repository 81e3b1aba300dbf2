// Package testkit has what the tests of several packages share: made-up conversations, a strict stand-in
// for a provider, and real model servers on loopback. Its own tests check the promise of package winnow
// from end to end, through the public API and with every strategy.
package testkit
