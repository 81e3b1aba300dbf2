// Package redis is a [winnow.Store] on Redis, so that any replica of a harness
// can take a conversation's next turn.
//
// A conversation is one hash. So it is in one slot of a cluster, and its state
// and archive expire or are evicted together.
package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/winnow/winnow"
)

// Options are a store's settings. The zero value works.
type Options struct {
	// Prefix starts every key, and should end with a colon. Empty means "winnow:".
	Prefix string
	// TTL is how long a conversation is kept after it was last read or written.
	// Zero or less keeps it until it is deleted.
	TTL time.Duration
}

// Store keeps conversations in Redis. It is safe for concurrent use.
type Store struct {
	client    goredis.UniversalClient
	prefix    string
	ttlMillis int64
}

var _ winnow.Store = (*Store)(nil)

// New returns a store on client, which stays the caller's to close. It does no
// I/O, and opts may be nil.
func New(client goredis.UniversalClient, opts *Options) *Store {
	s := &Store{client: client, prefix: "winnow:"}
	if opts != nil && opts.Prefix != "" {
		s.prefix = opts.Prefix
	}
	if opts != nil && opts.TTL > 0 {
		s.ttlMillis = max(opts.TTL.Milliseconds(), 1)
	}
	return s
}

// The hash has the fields "state", "swap" (see swapScript), and refField followed
// by the reference for each text.
const refField = "ref:"

// script wraps a Lua function body so that it also renews the lifetime, which
// is ARGV[1]. Reads are scripts too: that takes them to the primary even where
// the client reads from replicas, which may lag.
func script(body string) *goredis.Script {
	return goredis.NewScript(`
		local key = KEYS[1]
		local function run() ` + body + ` end
		local result = run()
		if ARGV[1] == '0' then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, ARGV[1]) end
		return result`)
}

var (
	getScript    = script(`return redis.call('HGET', key, ARGV[2])`)
	fieldsScript = script(`return redis.call('HKEYS', key)`)
	putScript    = script(`
		for i = 2, #ARGV, 2 do redis.call('HSET', key, ARGV[i], ARGV[i + 1]) end
		return 1`)
	// The client sends a command again if its reply is lost. The token lets a swap
	// recognise its own work, which it would otherwise report as a conflict.
	swapScript = script(`
		local old, new, token = ARGV[2], ARGV[3], ARGV[4]
		if redis.call('HGET', key, 'swap') == token then return 1 end
		if (redis.call('HGET', key, 'state') or '') ~= old then return 0 end
		redis.call('HSET', key, 'state', new, 'swap', token)
		return 1`)
)

// Load implements [winnow.Store].
func (s *Store) Load(ctx context.Context, id string) ([]byte, error) {
	state, err := s.run(ctx, getScript, id, "state").Text()
	if err != nil && !errors.Is(err, goredis.Nil) {
		return nil, s.failure("load", id, err)
	}
	if state == "" {
		return nil, nil
	}
	return []byte(state), nil
}

// Swap implements [winnow.Store].
func (s *Store) Swap(ctx context.Context, id string, old, next []byte) error {
	swapped, err := s.run(ctx, swapScript, id, old, next, rand.Text()).Bool()
	if err == nil && !swapped {
		return winnow.ErrConflict
	}
	return s.failure("save", id, err)
}

// Put implements [winnow.Store].
func (s *Store) Put(ctx context.Context, id string, texts map[string]string) error {
	pairs := make([]any, 0, 2*len(texts))
	for ref, text := range texts {
		pairs = append(pairs, refField+ref, text)
	}
	return s.failure("archive in", id, s.run(ctx, putScript, id, pairs...).Err())
}

// Get implements [winnow.Store].
func (s *Store) Get(ctx context.Context, id, ref string) (string, error) {
	text, err := s.run(ctx, getScript, id, refField+ref).Text()
	if errors.Is(err, goredis.Nil) {
		return "", winnow.ErrNotFound
	}
	return text, s.failure("read from", id, err)
}

// Refs implements [winnow.Store].
func (s *Store) Refs(ctx context.Context, id string) ([]string, error) {
	fields, err := s.run(ctx, fieldsScript, id).StringSlice()
	var refs []string
	for _, field := range fields {
		if ref, ok := strings.CutPrefix(field, refField); ok {
			refs = append(refs, ref)
		}
	}
	slices.Sort(refs)
	return refs, s.failure("list", id, err)
}

// Delete implements [winnow.Store].
func (s *Store) Delete(ctx context.Context, id string) error {
	if s.client == nil {
		return s.failure("delete", id, errNoClient)
	}
	return s.failure("delete", id, s.client.Unlink(ctx, s.key(id)).Err())
}

// key escapes the id, so that it stays readable but cannot reach into a longer
// prefix with a colon, choose a cluster slot with braces, or act as a pattern.
func (s *Store) key(id string) string { return s.prefix + url.QueryEscape(id) }

var errNoClient = errors.New("the Store has no client: give one to New")

func (s *Store) run(ctx context.Context, script *goredis.Script, id string, args ...any) *goredis.Cmd {
	if s.client == nil {
		return goredis.NewCmdResult(nil, errNoClient)
	}
	return script.Run(ctx, s.client, []string{s.key(id)}, append([]any{s.ttlMillis}, args...)...)
}

// failure says where err happened, and is nil if err is.
func (s *Store) failure(action, id string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("winnow/redis: %s %s: %w", action, s.key(id), err)
}
