package archive

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// getter is a store that can only be read.
type getter struct {
	Store
	get func(ref string) string
}

func (g getter) Get(_ context.Context, _, ref string) (string, error) { return g.get(ref), nil }

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	answer := make(chan string)
	defer close(answer)
	_, err := NewShelf(getter{get: func(string) string {
		cancel()
		return <-answer
	}}, "id").Get(ctx, "ref")
	require.ErrorIs(t, err, context.Canceled)
}

func TestAPanicInTheStoreFailsOnlyOneCall(t *testing.T) {
	shelf := NewShelf(getter{get: func(ref string) string { return ref[3:] }}, "id")
	_, err := shelf.Get(t.Context(), "")
	require.ErrorContains(t, err, "the store panicked")
	text, err := shelf.Get(t.Context(), "refText")
	require.NoError(t, err)
	assert.Equal(t, "Text", text)
}
