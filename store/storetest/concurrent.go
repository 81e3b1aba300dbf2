package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow"
)

const (
	writers, writesEach = 8, 10
	// rounds is how often a race is run, since any one run may miss it.
	rounds = 10
	// crowd is more callers than most pools have connections.
	crowd = 40
)

// concurrentSwaps has several writers raise one counter, which is the state. The state is made long,
// so that a store is likely to be caught if a reader can see half of a write.
func concurrentSwaps(p *probe) {
	const unit = 1024
	state := func(count int) []byte { return bytes.Repeat([]byte{byte(count)}, count*unit) }
	group, ctx := errgroup.WithContext(p.ctx)
	for range writers {
		group.Go(func() error {
			// A conflict means that another writer saved, and the others save only a fixed number of times.
			for done, tries := 0, 0; done < writesEach; tries++ {
				if tries == writers*writesEach {
					return errors.New("more conflicts than there were other writes")
				}
				old, err := p.store.Load(ctx, id)
				if err != nil {
					return err
				}
				count := len(old) / unit
				if !bytes.Equal(old, state(count)) {
					return errors.New("loaded a state that no writer saved")
				}
				if err := p.store.Swap(ctx, id, old, state(count+1)); err == nil {
					done++
				} else if !errors.Is(err, winnow.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	p.ok("Load and Swap", id, group.Wait())
	p.wantState(id, string(state(writers*writesEach)))
}

func concurrentPuts(p *probe) {
	p.swap(id, "", "state")
	all := map[string]string{}
	var group errgroup.Group
	for i := range writers {
		texts := map[string]string{refC: "shared", fmt.Sprintf("%012x", i): strconv.Itoa(i)}
		maps.Copy(all, texts)
		group.Go(func() error { return p.store.Put(p.ctx, id, texts) })
	}
	p.ok("Put", id, group.Wait())
	p.wantArchive(id, all)
}

// together runs n copies of do, which all start at the same moment.
func (p *probe) together(n int, do func(p *probe, i int)) {
	probes, start := make([]probe, n), make(chan struct{})
	var group sync.WaitGroup
	for i := range probes {
		probes[i] = probe{ctx: p.ctx, store: p.store}
		group.Go(func() {
			<-start
			do(&probes[i], i)
		})
	}
	close(start)
	group.Wait()
	for _, each := range probes {
		if p.err == nil {
			p.err = each.err
		}
	}
}

// firstSwaps catches a store that locks the state's row, which a new conversation does not have yet.
func firstSwaps(p *probe) {
	for range rounds {
		var winners atomic.Int32
		p.together(writers, func(p *probe, i int) {
			if err := p.store.Swap(p.ctx, id, nil, []byte(strconv.Itoa(i))); !errors.Is(err, winnow.ErrConflict) {
				p.ok("Swap", id, err)
				p.wantState(id, strconv.Itoa(i))
				winners.Add(1)
			}
		})
		if n := winners.Load(); n != 1 {
			p.failf("Swap", id, "%d writers began the conversation, want 1", n)
		}
		p.delete(id)
	}
}

func putRacesDelete(p *probe) {
	for range rounds {
		p.swap(id, "", "state")
		var deleting sync.Once
		p.together(writers, func(p *probe, i int) {
			for n := range writesEach {
				err := p.store.Put(p.ctx, id, map[string]string{fmt.Sprintf("%06x%06x", i, n): "text"})
				// The first writer to finish deletes, while the others are at work.
				if deleting.Do(func() { p.delete(id) }); errors.Is(err, winnow.ErrConflict) {
					return
				}
				p.ok("Put", id, err)
			}
		})
		p.swap(id, "", "anew")
		p.wantArchive(id, nil)
		p.delete(id)
	}
}

// manyAtOnce makes every kind of call, with every kind of answer, from more goroutines than a pool has
// connections. A store hangs here if a call takes a second connection, or keeps one after a refusal.
func manyAtOnce(p *probe) {
	p.together(crowd, func(p *probe, i int) {
		id := fmt.Sprintf("%02d", i)
		p.wantState(id, "")
		p.swap(id, "", id)
		p.wantConflict(id, "", "next")
		p.wantConflict(id, "stale", "next")
		p.put(id, map[string]string{refA: id, refB: id})
		p.swap(id, id, "next")
		p.remove(id, refB)
		p.wantMissing(id, refB)
		p.wantArchive(id, map[string]string{refA: id})
		p.wantList(id, []string{id})
		p.delete(id)
	})
}

// cancelledCalls ends the context of each kind of call, before it starts and at moments while it runs. The
// call may fail or succeed. But its failure must not pass for absence or for success, and it must not keep a
// lock or a connection.
func cancelledCalls(p *probe) {
	// A cancelled write may still be made later, so no other rule uses this id.
	const id = "cancelled"
	p.swap(id, "", "state")
	p.put(id, map[string]string{refA: "a"})
	for i := range crowd {
		succeeds := func(call func(ctx context.Context) error) bool {
			ctx, cancel := context.WithTimeout(p.ctx, time.Duration(i/2*(i/2))*5*time.Microsecond)
			defer cancel()
			return call(ctx) == nil
		}
		ref := fmt.Sprintf("b%011x", i)
		var state []byte
		if succeeds(func(ctx context.Context) (err error) { state, err = p.store.Load(ctx, id); return err }) && state == nil {
			p.failf("Load", id, "got no state and no error")
		}
		var listed []string
		if succeeds(func(ctx context.Context) (err error) { listed, err = p.store.Refs(ctx, id); return err }) && !slices.Contains(listed, refA) {
			p.failf("Refs", id, "got %q and no error, want %q among them", listed, refA)
		}
		if succeeds(func(ctx context.Context) (err error) { listed, err = p.store.List(ctx, id); return err }) && len(listed) == 0 {
			p.failf("List", id, "got no id and no error")
		}
		succeeds(func(ctx context.Context) error {
			text, err := p.store.Get(ctx, id, refA)
			if errors.Is(err, winnow.ErrNotFound) || err == nil && text != "a" {
				p.failf("Get", id, "got %q and %v for a text that is there", text, err)
			}
			return err
		})
		if succeeds(func(ctx context.Context) error { return p.store.Put(ctx, id, map[string]string{ref: "b"}) }) {
			_, err := p.store.Get(p.ctx, id, ref)
			p.ok("Get after a Put that succeeded", id, err)
			if succeeds(func(ctx context.Context) error { return p.store.Remove(ctx, id, []string{ref}) }) {
				p.wantMissing(id, ref)
			}
		}
		state, err := p.store.Load(p.ctx, id)
		p.ok("Load", id, err)
		if succeeds(func(ctx context.Context) error { return p.store.Swap(ctx, id, state, []byte(ref)) }) {
			p.wantState(id, ref)
		}
	}
	p.delete(id)
}
