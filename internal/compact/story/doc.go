// Package story writes, without a model, what a digest says of the steps that were removed: the story of
// what happened, in order, and the [Inventory] of files and commands that the agent may need again.
package story
