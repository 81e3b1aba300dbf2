package tokens

// Counter counts the tokens in a text. It must be safe for concurrent use and
// give the same answer for the same text.
type Counter interface {
	Count(text string) int
}
