package storetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow"
)

// probe makes the calls that test one rule. It keeps only the first failure, because later ones
// mostly follow from it. In its methods, a state that is the empty string stands for no state.
type probe struct {
	ctx   context.Context
	store winnow.Store
	err   error
}

func (p *probe) failf(call, id, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s on id %.40q: %w", call, id, fmt.Errorf(format, args...))
	}
}

func (p *probe) ok(call, id string, err error) {
	if err != nil {
		p.failf(call, id, "%w", err)
	}
}

func (p *probe) swap(id, old, next string) {
	p.ok("Swap", id, p.store.Swap(p.ctx, id, stateOf(old), stateOf(next)))
}

func (p *probe) put(id string, texts map[string]string) {
	p.ok("Put", id, p.store.Put(p.ctx, id, texts))
}

func (p *probe) delete(id string) { p.ok("Delete", id, p.store.Delete(p.ctx, id)) }

func (p *probe) remove(id string, refs ...string) {
	p.ok("Remove", id, p.store.Remove(p.ctx, id, refs))
}

func (p *probe) wantList(prefix string, want []string) {
	got, err := p.store.List(p.ctx, prefix)
	p.ok("List", prefix, err)
	if slices.Sort(want); !slices.Equal(got, want) {
		p.failf("List", prefix, "got %.20q, want %.20q", got, want)
	}
}

func (p *probe) wantConflict(id, old, next string) {
	if err := p.store.Swap(p.ctx, id, stateOf(old), stateOf(next)); !errors.Is(err, winnow.ErrConflict) {
		p.failf("Swap", id, "from %q, which is not the saved state: got %v, want ErrConflict", old, err)
	}
}

func (p *probe) wantState(id, want string) {
	got, err := p.store.Load(p.ctx, id)
	p.ok("Load", id, err)
	p.wantSame("Load", id, string(got), want)
	if want == "" && got != nil {
		p.failf("Load", id, "got an empty slice, want nil")
	}
}

func (p *probe) wantArchive(id string, texts map[string]string) {
	want := slices.Sorted(maps.Keys(texts))
	refs, err := p.store.Refs(p.ctx, id)
	p.ok("Refs", id, err)
	if !slices.Equal(refs, want) {
		p.failf("Refs", id, "got %q, want %q", refs, want)
	}
	for _, ref := range want {
		got, err := p.store.Get(p.ctx, id, ref)
		p.ok("Get", id, err)
		p.wantSame("Get", id, got, texts[ref])
	}
}

func (p *probe) wantMissing(id, ref string) {
	if _, err := p.store.Get(p.ctx, id, ref); !errors.Is(err, winnow.ErrNotFound) {
		p.failf("Get", id, "reference %q: got %v, want ErrNotFound", ref, err)
	}
}

func (p *probe) wantSame(call, id, got, want string) {
	if got != want {
		p.failf(call, id, "got %.20q (%d bytes), want %.20q (%d bytes)", got, len(got), want, len(want))
	}
}

func stateOf(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}
