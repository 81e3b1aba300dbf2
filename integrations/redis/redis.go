// Package redis is a [winnow.Store] on Redis, so that any replica of a harness
// can take a conversation's next turn.
//
// Each conversation is one Redis hash. It therefore lies in one slot of a cluster, and if it
// expires or the server evicts it, its state and its archive go together.
package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/winnow/winnow"
)

// Options are a store's settings. The zero value works.
type Options struct {
	// Prefix starts every key, and should end with a colon. If it is empty, "winnow:" is used.
	Prefix string
	// TTL is how long a conversation is kept after it was last read or written.
	// If it is zero or less, a conversation is kept until it is deleted.
	TTL time.Duration
}

// Store keeps conversations in Redis. It is safe for concurrent use.
type Store struct {
	client    goredis.UniversalClient
	prefix    string
	ttlMillis int64
}

var _ winnow.Store = (*Store)(nil)

// New returns a store that uses client. It does no I/O, and opts may be nil. The store never
// closes the client, so the caller must.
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

// A conversation's hash has these fields:
//
//	state    the state
//	swap     the token of the last Swap (see swapScript)
//	ref:REF  an archived text, for each reference
const refField = "ref:"

// script makes a script of the body of a Lua function. After the body, the script renews the key's
// lifetime, which is given in ARGV[1] in milliseconds.
//
// Reads are scripts too, because a script goes to the primary even if the client is set to read
// from replicas, which may lag.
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
		if redis.call('HSTRLEN', key, 'state') == 0 then return 0 end
		for i = 2, #ARGV, 2 do redis.call('HSET', key, ARGV[i], ARGV[i + 1]) end
		return 1`)
	removeScript = script(`
		for i = 2, #ARGV do redis.call('HDEL', key, ARGV[i]) end
		return 1`)
	// The client sends a command again if its reply is lost. The token lets a swap
	// recognise its own work, which it would otherwise report as a conflict.
	swapScript = script(`
		local old, new, token = ARGV[2], ARGV[3], ARGV[4]
		if redis.call('HGET', key, 'swap') == token then return 1 end
		if (redis.call('HGET', key, 'state') or '') ~= old then return 0 end
		if new == '' then redis.call('UNLINK', key) else redis.call('HSET', key, 'state', new, 'swap', token) end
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
	return s.write(ctx, "save", swapScript, id, old, next, rand.Text())
}

// Put implements [winnow.Store].
func (s *Store) Put(ctx context.Context, id string, texts map[string]string) error {
	pairs := make([]any, 0, 2*len(texts))
	for ref, text := range texts {
		pairs = append(pairs, refField+ref, text)
	}
	return s.write(ctx, "archive in", putScript, id, pairs...)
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

// Remove implements [winnow.Store].
func (s *Store) Remove(ctx context.Context, id string, refs []string) error {
	fields := make([]any, len(refs))
	for i, ref := range refs {
		fields[i] = refField + ref
	}
	return s.write(ctx, "remove from", removeScript, id, fields...)
}

// List implements [winnow.Store]. It scans the keys of every primary, and renews no lifetime.
func (s *Store) List(ctx context.Context, prefix string) (ids []string, err error) {
	var mu sync.Mutex
	scanNode := func(ctx context.Context, node *goredis.Client) error {
		found, err := s.scan(ctx, node, prefix)
		mu.Lock()
		defer mu.Unlock()
		ids = append(ids, found...)
		return err
	}
	switch client := s.client.(type) {
	case nil:
		err = errNoClient
	case *goredis.ClusterClient:
		err = client.ForEachMaster(ctx, scanNode)
	case *goredis.Ring:
		err = client.ForEachShard(ctx, scanNode)
	default:
		ids, err = s.scan(ctx, client, prefix)
	}
	slices.Sort(ids)
	return slices.Compact(ids), s.failure("scan", prefix, err)
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// scan is List on one server. It may return an id twice.
func (s *Store) scan(ctx context.Context, node goredis.Cmdable, prefix string) (ids []string, err error) {
	const keysPerCall = 1000
	keys := node.ScanType(ctx, 0, patternEscaper.Replace(s.key(prefix))+"*", keysPerCall, "hash").Iterator()
	sizes, pipe := map[string]*goredis.IntCmd{}, node.Pipeline()
	for key := range keys.Vals(ctx) {
		// A key that this store would not have made belongs to a longer prefix.
		if id, err := url.QueryUnescape(strings.TrimPrefix(key, s.prefix)); err == nil && s.key(id) == key {
			sizes[id] = pipe.HStrLen(ctx, key, "state")
		}
	}
	_, err = pipe.Exec(ctx)
	for id, size := range sizes {
		if size.Val() > 0 {
			ids = append(ids, id)
		}
	}
	return ids, errors.Join(keys.Err(), err)
}

// Delete implements [winnow.Store].
func (s *Store) Delete(ctx context.Context, id string) error {
	if s.client == nil {
		return s.failure("delete", id, errNoClient)
	}
	return s.failure("delete", id, s.client.Unlink(ctx, s.key(id)).Err())
}

// key returns the key of a conversation. The id stays readable, but is escaped. Otherwise a colon in
// it could reach the keys of a longer prefix, braces could choose a cluster slot, and a star could
// act as a pattern.
func (s *Store) key(id string) string { return s.prefix + url.QueryEscape(id) }

var errNoClient = errors.New("the Store has no client: give one to New")

func (s *Store) run(ctx context.Context, script *goredis.Script, id string, args ...any) *goredis.Cmd {
	if s.client == nil {
		return goredis.NewCmdResult(nil, errNoClient)
	}
	return script.Run(ctx, s.client, []string{s.key(id)}, append([]any{s.ttlMillis}, args...)...)
}

// write runs a script that answers 0 if the state is not as it must be.
func (s *Store) write(ctx context.Context, action string, script *goredis.Script, id string, args ...any) error {
	done, err := s.run(ctx, script, id, args...).Bool()
	if err == nil && !done {
		return winnow.ErrConflict
	}
	return s.failure(action, id, err)
}

// failure adds the action and the key to err. It returns nil if err is nil.
func (s *Store) failure(action, id string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("winnow/redis: %s %s: %w", action, s.key(id), err)
}
