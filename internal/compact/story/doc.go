// Package story writes, without a model, what a digest says of the steps that were removed: the story of
// what happened, in order, and the [Inventory] of files and commands that the agent may need again.
//
// What cannot be fetched again is kept first. A file can be read again, but what was agreed, tried,
// found and done cannot. A [Teller] tells the steps, [TrimUsers] bounds the user's words, and a [Fader]
// shortens all else until it fits.
package story
