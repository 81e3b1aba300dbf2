package store

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWaitForALockEndsWithTheContextOrTheHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		held, err := lock(t.Context(), path)
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = lock(ctx, path)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		start := time.Now()
		time.AfterFunc(time.Second, func() { held.Close() })
		next, err := lock(t.Context(), path)
		require.NoError(t, err)
		defer next.Close()
		assert.InDelta(t, time.Second, time.Since(start), float64(lockPause))
	})
}
