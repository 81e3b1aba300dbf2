package redis_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/redis"
	"github.com/winnow/winnow/store/storetest"
)

const ref = "0123456789ab"

func TestConformance(t *testing.T) {
	client := connect(t, startServer(t))
	for _, opts := range []*redis.Options{nil, {Prefix: "app:", TTL: time.Hour}} {
		require.NoError(t, storetest.Check(t.Context(), redis.New(client, opts)))
		assert.Zero(t, client.DBSize(t.Context()).Val(), "keys left after every conversation was deleted")
	}
}

// One node that owns every slot refuses a command across slots, as any cluster does.
func TestConformanceOnACluster(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	address := startServer(t, "--cluster-enabled", "yes", "--cluster-port", freePort(t), "--cluster-announce-ip", "127.0.0.1")
	node := connect(t, address)
	require.NoError(t, node.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", 0, 16383).Err())
	require.Eventually(t, func() bool {
		return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok")
	}, time.Minute, 20*time.Millisecond)

	client := goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: []string{address}})
	defer client.Close()
	assert.NoError(t, storetest.Check(ctx, redis.New(client, &redis.Options{TTL: time.Hour})))
}

func TestAnIDStaysTextInItsKey(t *testing.T) {
	ctx := t.Context()
	client := connect(t, startServer(t))
	require.NoError(t, redis.New(client, nil).Swap(ctx, "user-7", nil, []byte("1")))
	require.NoError(t, redis.New(client, nil).Swap(ctx, "{a}*\r\n", nil, []byte("2")))
	require.NoError(t, redis.New(client, &redis.Options{Prefix: "app:"}).Swap(ctx, "eu:7", nil, []byte("3")))
	require.NoError(t, redis.New(client, &redis.Options{Prefix: "app:eu:"}).Swap(ctx, "7", nil, []byte("4")))
	assert.ElementsMatch(t, []string{"winnow:user-7", "winnow:%7Ba%7D%2A%0D%0A", "app:eu%3A7", "app:eu:7"},
		client.Keys(ctx, "*").Val())
}

func TestEveryUseRenewsTheLifetime(t *testing.T) {
	ctx := t.Context()
	client := connect(t, startServer(t))
	s := redis.New(client, &redis.Options{TTL: 24 * time.Hour})
	require.NoError(t, s.Swap(ctx, "c", nil, []byte("state")))
	assert.Greater(t, client.TTL(ctx, "winnow:c").Val(), 23*time.Hour, "a new key")
	require.NoError(t, s.Put(ctx, "c", map[string]string{ref: "text"})) // The uses below come in any order.

	for name, use := range map[string]func() error{
		"Load": func() error { _, err := s.Load(ctx, "c"); return err },
		"Swap": func() error { return s.Swap(ctx, "c", []byte("state"), []byte("next")) },
		"Put":  func() error { return s.Put(ctx, "c", map[string]string{ref: "text"}) },
		"Get":  func() error { _, err := s.Get(ctx, "c", ref); return err },
		"Refs": func() error { _, err := s.Refs(ctx, "c"); return err },
	} {
		require.True(t, client.Expire(ctx, "winnow:c", time.Hour).Val())
		require.NoError(t, use())
		assert.Greater(t, client.TTL(ctx, "winnow:c").Val(), 23*time.Hour, name)
	}

	_, err := redis.New(client, nil).Load(ctx, "c")
	require.NoError(t, err)
	assert.Negative(t, client.TTL(ctx, "winnow:c").Val(), "a store with no TTL keeps what it uses")
}

// resend sends every command twice, as the client does when a reply is lost.
type resend struct{}

func (resend) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (resend) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return next
}

func (resend) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		if err := next(ctx, cmd); err != nil {
			return err
		}
		return next(ctx, cmd)
	}
}

func TestAResentSwapIsNoConflict(t *testing.T) {
	client := connect(t, startServer(t))
	client.AddHook(resend{})
	s := redis.New(client, nil)
	require.NoError(t, s.Swap(t.Context(), "c", nil, []byte("one")))
	assert.ErrorIs(t, s.Swap(t.Context(), "c", nil, []byte("one")), winnow.ErrConflict, "another writer with the same bytes")
}

// Lua's stack holds only some thousands of arguments for one call.
func TestALargeBatch(t *testing.T) {
	s := redis.New(connect(t, startServer(t)), nil)
	texts := map[string]string{}
	for i := range 20_000 {
		texts[fmt.Sprintf("%012x", i)] = "text"
	}
	require.NoError(t, s.Swap(t.Context(), "c", nil, []byte("state")))
	require.NoError(t, s.Put(t.Context(), "c", texts))
	refs, err := s.Refs(t.Context(), "c")
	require.NoError(t, err)
	assert.Len(t, refs, len(texts))
}

func TestAFailureIsNotMistakenForAbsence(t *testing.T) {
	ctx := t.Context()
	client := connect(t, startServer(t))
	require.NoError(t, client.Set(ctx, "winnow:c", "another program's", time.Hour).Err())
	s := redis.New(client, nil)

	_, loadErr := s.Load(ctx, "c")
	_, getErr := s.Get(ctx, "c", ref)
	_, refsErr := s.Refs(ctx, "c")
	for _, err := range []error{loadErr, getErr, refsErr, s.Swap(ctx, "c", nil, []byte("x")), s.Put(ctx, "c", map[string]string{ref: "x"})} {
		assert.ErrorContains(t, err, "winnow:c: WRONGTYPE")
	}
	assert.Equal(t, "another program's", client.Get(ctx, "winnow:c").Val())
	assert.Positive(t, client.TTL(ctx, "winnow:c").Val())
}

func TestAFullServerRefusesWritesAndStillReads(t *testing.T) {
	ctx := t.Context()
	client := connect(t, startServer(t))
	s := redis.New(client, &redis.Options{TTL: time.Hour})
	require.NoError(t, s.Swap(ctx, "c", nil, []byte("one")))
	require.NoError(t, client.ConfigSet(ctx, "maxmemory", "1").Err())

	assert.ErrorContains(t, s.Put(ctx, "c", map[string]string{ref: "text"}), "OOM")
	assert.ErrorContains(t, s.Swap(ctx, "c", []byte("one"), []byte("two")), "OOM")
	state, err := s.Load(ctx, "c")
	require.NoError(t, err)
	assert.Equal(t, "one", string(state))
}

func TestAStoreWithoutAClientSaysSo(t *testing.T) {
	for _, s := range []*redis.Store{{}, redis.New(nil, nil)} {
		_, err := s.Load(t.Context(), "one")
		require.ErrorContains(t, err, "has no client")
		require.ErrorContains(t, s.Swap(t.Context(), "one", nil, []byte("state")), "has no client")
		require.ErrorContains(t, s.Delete(t.Context(), "one"), "has no client")
	}
}

func naming(ref string) []byte { return fmt.Appendf(nil, `{"winnow":2,"note":%q}`, ref) }

func assertRefs(t *testing.T, s winnow.Store, want ...string) {
	t.Helper()
	refs, err := s.Refs(t.Context(), "c")
	require.NoError(t, err)
	assert.ElementsMatch(t, want, refs)
}

// The fields here are frozen. If this fails, conversations that users have stored would break.
func TestAHashOfEveryLayoutOpensWhole(t *testing.T) {
	const note = "c1111111111111111111111111111111"
	ctx, client := t.Context(), connect(t, startServer(t))
	s := redis.New(client, nil)
	require.NoError(t, client.HSet(ctx, "winnow:c", "state", naming(note), "swap", "TOKEN", "ref:0123456789ab", "text").Err())
	state, err := s.Load(ctx, "c")
	require.NoError(t, err)
	assert.Equal(t, naming(note), state)
	text, err := s.Get(ctx, "c", ref)
	require.NoError(t, err)
	assert.Equal(t, "text", text)

	require.NoError(t, client.HSet(ctx, "winnow:c", "ref:"+note, "note", "checkpoints", note+" ").Err())
	assertRefs(t, s, ref, note)
	require.NoError(t, s.Remove(ctx, "c", []string{note}))
	assertRefs(t, s, ref)
}
