// Package each converts slices, element by element.
package each

// Map returns the result of f for each element of list. An empty list gives nil.
func Map[A, B any](list []A, f func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	out := make([]B, len(list))
	for i, v := range list {
		out[i] = f(v)
	}
	return out
}
