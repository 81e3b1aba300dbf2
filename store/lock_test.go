package store

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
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

func TestLoadAndExpireDoNotWaitForAWriter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("readers take the lock there")
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		folder, err := NewFolder(t.TempDir())
		require.NoError(t, err)
		require.NoError(t, folder.Swap(ctx, "c", nil, []byte("state")))
		require.NoError(t, folder.use(ctx, "c", func(string) error {
			state, err := folder.Load(ctx, "c")
			assert.Equal(t, "state", string(state))
			_, expireErr := folder.Expire(ctx, time.Hour)
			return errors.Join(err, expireErr)
		}))
	})
}
