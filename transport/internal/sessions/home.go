package sessions

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/contain"
	"github.com/winnow/winnow/internal/engine/state"
)

// home is the place of one conversation in the harness's store, and keeps its [record].
//
// A conversation lives under its own key, unless the first release stored it under a key that includes
// a host. It then stays there, and its record points to that key. A store cannot be listed, so such a
// key is found only if this process has seen a request to that host.
type home struct {
	store  winnow.Store
	own    key
	caller string
	table  *Table
	// after, unless it is nil, is closed once the last conversation with this key has left the store.
	after <-chan struct{}
	// gate admits one reader or writer of the record. It is a channel so that waiting can be cancelled.
	gate chan struct{}

	// The gate guards stored, which is the record's bytes in the store, and searched.
	stored   []byte
	searched []Host

	mu sync.Mutex
	// known says that rec is the record in the store.
	known bool
	rec   record
	// host is that of the conversation's last request, and latest is what that request adds to the record.
	host   Host
	latest record
}

func newHome(t *Table, own key, caller string, after <-chan struct{}) *home {
	return &home{store: t.config.Store, own: own, caller: caller, table: t, after: after, gate: make(chan struct{}, 1)}
}

// expect notes the host of a request, which is the first to be searched.
func (h *home) expect(host Host) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.host = host
}

// update notes a request of the conversation, for the next flush.
func (h *home) update(role Role, model Model) {
	const day = 24 * 60 * 60
	h.mu.Lock()
	defer h.mu.Unlock()
	h.latest = record{
		Version: recordVersion, Used: true, System: role.System, Tools: role.Tools, Brief: role.Brief,
		Model: model.Name, Window: model.Window, Day: time.Now().Unix() / day,
	}
}

// doubt makes the next use read the record again.
func (h *home) doubt() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.known = false
}

func (h *home) current() (rec record, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.rec, h.known
}

func (h *home) setCurrent(rec record, stored []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rec, h.known, h.stored = rec, true, stored
}

// enter waits for the gate. If it returns no error, the caller must leave again.
func (h *home) enter(ctx context.Context) error {
	if h.after != nil {
		select {
		case <-h.after:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case h.gate <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *home) leave() { <-h.gate }

// peek returns the record, and writes nothing.
func (h *home) peek(ctx context.Context) (record, error) {
	if err := h.enter(ctx); err != nil {
		return record{}, err
	}
	defer h.leave()
	return contain.Get("the store", func() (record, error) { return h.read(ctx) })
}

// glance is peek for a model request, which can do without the record and must not wait long for it.
func (h *home) glance(ctx context.Context) (record, error) {
	const deadlineShare = 8
	wait := time.Second
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/deadlineShare)
	}
	return contain.Within(ctx, "the store", wait, archive.ErrSlow, h.peek)
}

// read returns the record, from the store if it is not known. The caller holds the gate.
func (h *home) read(ctx context.Context) (record, error) {
	rec, known := h.current()
	if known {
		return rec, nil
	}
	data, err := h.store.Load(ctx, h.own.recordID())
	if err == nil {
		rec, err = readRecord(data)
	}
	if err == nil {
		h.setCurrent(rec, data)
	}
	return rec, err
}

// write saves a record. The caller holds the gate.
func (h *home) write(ctx context.Context, rec record) error {
	data := rec.bytes()
	if err := h.store.Swap(ctx, h.own.recordID(), h.stored, data); err != nil {
		h.doubt()
		return err
	}
	h.setCurrent(rec, data)
	return nil
}

// flush brings the record up to date with the last request. If that fails, the next flush tries again.
func (h *home) flush(ctx context.Context) {
	h.mu.Lock()
	next := h.latest
	next.Scope = h.rec.Scope
	due := h.known && next.Used && next != h.rec
	h.mu.Unlock()
	if due && h.enter(ctx) == nil {
		defer h.leave()
		_ = h.write(ctx, next)
	}
}

// hosts returns the hosts at which the first release may have stored the conversation, the likeliest first.
func (h *home) hosts() []Host {
	if h.caller == "" {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(h.table.hosts.all()), func(host Host) bool { return host == h.host })
	if h.host == (Host{}) {
		return others
	}
	return append([]Host{h.host}, others...)
}

// locate returns the id under which the conversation's state and archive are.
func (h *home) locate(ctx context.Context) (string, error) {
	if rec, known := h.current(); known && rec.settled() {
		return rec.keyOf(h.own).String(), nil
	}
	if err := h.enter(ctx); err != nil {
		return "", err
	}
	defer h.leave()
	rec, err := h.read(ctx)
	for _, host := range h.hosts() {
		if err != nil || rec.settled() || slices.Contains(h.searched, host) {
			continue
		}
		if err = h.search(ctx, rec, key{host.scopeOf(h.caller), h.own.id}); err == nil {
			h.searched = append(h.searched, host)
		}
		if err == nil || errors.Is(err, winnow.ErrConflict) { // Another process may have just found it.
			rec, err = h.read(ctx)
		}
	}
	return rec.keyOf(h.own).String(), err
}

// search moves the conversation to a key of the first release, if the store has anything there. The
// caller holds the gate.
func (h *home) search(ctx context.Context, rec record, former key) error {
	if rec.Cleared {
		return h.store.Delete(ctx, former.String())
	}
	if found, err := h.store.Load(ctx, former.String()); err != nil || found == nil {
		return err
	}
	// The conversation may have been opened, and given pins or settings, before its host was known.
	opened, err := state.NewKeeper(archive.NewShelf(h.store, h.own.String()), 0).Peek(ctx)
	if err != nil || !opened.LastRequest.IsZero() {
		return err
	}
	keeper := state.NewKeeper(archive.NewShelf(h.store, former.String()), 0)
	if err := keeper.Refresh(ctx, false); err != nil {
		return err
	}
	s, _ := keeper.Current()
	opened.Restore(&s)
	if s.Policy, s.Notes, s.Unpinned = opened.Policy, opened.Notes, opened.Unpinned; opened.Due != "" {
		s.Due, s.Instructions = opened.Due, opened.Instructions
	}
	if err := keeper.Save(ctx, s); err != nil {
		return err
	}
	if err := h.store.Delete(ctx, h.own.String()); err != nil {
		return err
	}
	rec.Scope = hex.EncodeToString(former.scope[:])
	return h.write(ctx, rec)
}

// erase clears the conversation from the store, under every key that can be worked out. The record
// goes last, so that another attempt can still find the rest.
func (h *home) erase(ctx context.Context) error {
	if err := h.enter(ctx); err != nil {
		return err
	}
	defer h.leave()
	h.doubt()
	rec, err := h.read(ctx)
	if err != nil && !errors.Is(err, winnow.ErrState) {
		return err
	}
	hosts, keys := h.hosts(), []key{h.own, rec.keyOf(h.own)}
	for _, host := range hosts {
		keys = append(keys, key{host.scopeOf(h.caller), h.own.id})
	}
	// If nothing is found and no host is known yet, the conversation may be under a key with a host.
	elsewhere := h.table.config.HasHosts && h.caller != "" && len(hosts) == 0 && !rec.settled()
	if elsewhere && !rec.Cleared {
		state, err := h.store.Load(ctx, h.own.String())
		if err != nil && !errors.Is(err, winnow.ErrState) {
			return err
		}
		elsewhere = state == nil && err == nil
	}
	for _, k := range slices.Compact(keys) {
		if err := h.store.Delete(ctx, k.String()); err != nil {
			return err
		}
	}
	if elsewhere {
		return h.write(ctx, record{Cleared: true})
	}
	return h.store.Delete(ctx, h.own.recordID())
}
