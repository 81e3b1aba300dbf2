// Package plaintext works on text, and knows nothing of conversations. It shortens text by its characters
// or by its structure, removes credentials from it, and splits it into the passages and terms by which it
// is searched. Sizes are in bytes.
package plaintext
