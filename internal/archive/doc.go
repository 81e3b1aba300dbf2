// Package archive keeps what compactions remove. It names each text by its hash, records where the text
// came from, and reaches a conversation's part of a store through a [Shelf], which bounds the time that a
// slow store can take. It also has the store in memory, which is the default.
package archive
