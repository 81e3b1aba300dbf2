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

func TestABatchEndsWithItsContextAndTakesNoLateAnswer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	answer, late := make(chan string), make(chan error)
	shelf := NewShelf(getter{get: func(string) string {
		cancel()
		return <-answer
	}}, "id").ForBatch()
	_, err := ForBatch(ctx, func(ctx context.Context) (string, error) {
		text, err := shelf.Get(ctx, "ref")
		late <- err
		return text, err
	})
	require.ErrorIs(t, err, context.Canceled)
	answer <- "text"
	assert.ErrorIs(t, <-late, context.Canceled)
}

func TestAPanicInTheStoreFailsOnlyOneCallOfABatch(t *testing.T) {
	shelf := NewShelf(getter{get: func(ref string) string { return ref[3:] }}, "id").ForBatch()
	text, err := ForBatch(t.Context(), func(ctx context.Context) (string, error) {
		_, err := shelf.Get(ctx, "")
		assert.ErrorContains(t, err, "the store panicked")
		return shelf.Get(ctx, "refText")
	})
	require.NoError(t, err)
	assert.Equal(t, "Text", text)
}
