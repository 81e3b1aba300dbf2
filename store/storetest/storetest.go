// Package storetest checks that an implementation of [winnow.Store] keeps the
// interface's contract. The built-in stores pass the same check.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
)

// Check tests s against each rule of the contract. It returns nil if s keeps them all, and otherwise
// an error that names each rule that s broke. If a call panics, that is an error too. If one takes 30
// seconds, Check reports that and stops, so it returns even if s has deadlocked.
//
// Give it an empty store that was made for the test and has room for 4 MiB. Check writes and deletes
// under many ids, including the empty string, so it would destroy real conversations.
//
// If the store has a pool of connections, limit it to one. A call that needs two at once, or does not
// give its connection back, is then sure to be caught.
func Check(ctx context.Context, s winnow.Store) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var broken []error
	for _, rule := range rules {
		p := &probe{ctx: ctx, store: watched{s, ctx, stop}}
		rule.check(p)
		for _, id := range ids {
			p.delete(id)
		}
		if ctx.Err() != nil {
			return errors.Join(append(broken, fmt.Errorf("%s: %w", rule.name, context.Cause(ctx)))...)
		}
		if p.wantList("", nil); p.err != nil {
			broken = append(broken, fmt.Errorf("%s: %w", rule.name, p.err))
		}
	}
	return errors.Join(broken...)
}

var rules = []struct {
	name  string
	check func(*probe)
}{
	{"an unknown id is empty", unknownID},
	{"Swap compares before it saves", swapCompares},
	{"bytes come back unchanged", bytesUnchanged},
	{"the archive adds up", archiveAddsUp},
	{"an unknown reference is not found", unknownRef},
	{"ids are kept apart", idsApart},
	{"Remove takes out what it is given", removeTakesOut},
	{"List finds the ids that have a state", listFinds},
	{"Delete removes everything", deleteRemoves},
	{"a Swap to no state deletes", swapDeletes},
	{"Put needs a state", putNeedsState},
	{"the caller's data is not held", dataNotHeld},
	{"concurrent Swaps lose no update", concurrentSwaps},
	{"concurrent Puts lose no text", concurrentPuts},
	{"of concurrent first Swaps, one wins", firstSwaps},
	{"a Put that races with Delete leaves nothing", putRacesDelete},
	{"many conversations are served at once", manyAtOnce},
	{"a cancelled call tells no lie and does no harm", cancelledCalls},
}

const (
	id               = "conversation"
	refA, refB, refC = "0123456789ab", "a00000000000", "ffffffffffff"
)

// ids differ from each other only in ways that a file system, an escaping scheme or a database's
// collation tends to ignore.
var ids = []string{
	id, "Conversation", id + " ", id + ".", id + "\x00", id + "\n", id + ":state", id + "/" + refA,
	"", ".", "..", "../" + id, "a/b", `a\b`, "a_b", "a%2Fb", "a b", "a+b", "*", "{a}", "{}", "NUL",
	"\u00e9", "e\u0301", "\xfe", "\xff", strings.Repeat("x", 1000) + "1", strings.Repeat("x", 1000) + "2",
}

func unknownID(p *probe) {
	p.wantState(id, "")
	p.wantArchive(id, nil)
	p.wantMissing(id, refA)
	p.delete(id)
}

func swapCompares(p *probe) {
	p.wantConflict(id, "never saved", "one")
	p.wantState(id, "")
	p.swap(id, "", "one")
	p.wantConflict(id, "", "two")
	p.wantConflict(id, "on", "two")
	p.wantState(id, "one")
	p.swap(id, "one", "two")
	p.wantConflict(id, "one", "two")
	p.swap(id, "two", "two")
	p.wantState(id, "two")
}

func bytesUnchanged(p *probe) {
	const odd = " \x00\xff\xc3 é 世界\r\n\"\\ \n"
	large := strings.Repeat(odd, 1<<20/len(odd))
	p.swap(id, "", large)
	p.wantState(id, large)
	p.swap(id, large, odd)
	p.wantState(id, odd)
	texts := map[string]string{refA: odd, refB: "", refC: large}
	p.put(id, texts)
	p.wantArchive(id, texts)
}

func archiveAddsUp(p *probe) {
	p.swap(id, "", "first")
	p.put(id, nil)
	p.put(id, map[string]string{refC: "c", refA: "a"})
	p.swap(id, "first", "state")
	p.put(id, map[string]string{refB: "b", refA: "a"})
	p.wantArchive(id, map[string]string{refA: "a", refB: "b", refC: "c"})
	p.wantState(id, "state")
}

func unknownRef(p *probe) {
	p.swap(id, "", "state")
	p.put(id, map[string]string{refA: "a"})
	for _, ref := range []string{refB, refA[:6], "", "state", "*", "./" + refA} {
		p.wantMissing(id, ref)
	}
}

func idsApart(p *probe) {
	own := func(i int) map[string]string {
		return map[string]string{refA: strconv.Itoa(i), fmt.Sprintf("%012x", i): "own"}
	}
	for i, id := range ids {
		p.swap(id, "", strconv.Itoa(i))
		p.put(id, own(i))
	}
	for i, id := range ids {
		p.wantState(id, strconv.Itoa(i))
		p.wantArchive(id, own(i))
		p.delete(id)
	}
}

func removeTakesOut(p *probe) {
	const other = "other"
	all := map[string]string{refA: "a", refB: "b", refC: "c"}
	p.remove(id, refA)
	p.wantState(id, "")
	for _, id := range []string{id, other} {
		p.swap(id, "", "state")
		p.put(id, all)
	}
	p.remove(id)
	p.remove(id, refB, refB, refA[:6], "", "state", "*", "%", "./"+refA)
	p.wantArchive(id, map[string]string{refA: "a", refC: "c"})
	p.wantMissing(id, refB)
	p.remove(id, refA, refC)
	p.wantArchive(id, nil)
	p.wantState(id, "state")
	p.put(id, all)
	p.wantArchive(id, all)
	p.wantArchive(other, all)
	p.delete(other)
}

func listFinds(p *probe) {
	p.wantList("", nil)
	for _, id := range ids {
		p.swap(id, "", "state")
	}
	p.delete(ids[0])
	for _, prefix := range append([]string{"a", "c", "%", "_", "?", "\xc3"}, ids...) {
		p.wantList(prefix, slices.DeleteFunc(slices.Clone(ids[1:]), func(id string) bool { return !strings.HasPrefix(id, prefix) }))
	}
}

func deleteRemoves(p *probe) {
	p.swap(id, "", "one")
	p.put(id, map[string]string{refA: "a"})
	p.delete(id)
	unknownID(p)
	p.wantList("", nil)
	p.wantConflict(id, "one", "two")
	p.swap(id, "", "anew")
	p.wantArchive(id, nil)
	p.wantMissing(id, refA)
}

func swapDeletes(p *probe) {
	p.swap(id, "", "")
	p.swap(id, "", "one")
	p.put(id, map[string]string{refA: "a"})
	p.wantConflict(id, "", "")
	p.wantConflict(id, "two", "")
	p.swap(id, "one", "")
	p.wantState(id, "")
	p.wantList("", nil)
	p.swap(id, "", "anew")
	p.wantArchive(id, nil)
}

func putNeedsState(p *probe) {
	for range 2 {
		if err := p.store.Put(p.ctx, id, map[string]string{refA: "a"}); !errors.Is(err, winnow.ErrConflict) {
			p.failf("Put", id, "with no state: got %v, want ErrConflict", err)
		}
		p.wantState(id, "")
		p.wantArchive(id, nil)
		p.swap(id, "", "state")
		p.wantArchive(id, nil)
		p.delete(id)
	}
}

func dataNotHeld(p *probe) {
	next := []byte("state")
	p.ok("Swap", id, p.store.Swap(p.ctx, id, nil, next))
	clear(next)
	loaded, err := p.store.Load(p.ctx, id)
	p.ok("Load", id, err)
	clear(loaded)
	p.wantState(id, "state")

	texts := map[string]string{refA: "a"}
	p.put(id, texts)
	texts[refA], texts[refB] = "changed", "added"
	p.wantArchive(id, map[string]string{refA: "a"})
}
