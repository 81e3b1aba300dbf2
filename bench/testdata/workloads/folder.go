package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

// folderLoop takes the agent through its steps with a folder store in dir.
func folderLoop(dir string, figures map[string]float64) error {
	return errors.Join(converse(dir, figures), readBack(dir, figures))
}

// converse times the calls of Fit that compact, and the part of them that is spent in the store.
func converse(dir string, figures map[string]float64) error {
	folder, err := store.NewFolder(dir)
	if err != nil {
		return err
	}
	timed := &timedStore{Store: folder}
	conv, err := winnow.New(window, strategies.Staged{}, &winnow.Options{ID: id, Store: timed})
	if err != nil {
		return err
	}
	defer conv.Close()

	history := opening()
	var took []time.Duration
	var total, inStore time.Duration
	for n := range steps {
		history = append(history, step(n)...)
		timed.spent = 0
		start := time.Now()
		res, err := conv.Fit(context.Background(), winnow.Prompt{Messages: history})
		elapsed := time.Since(start)
		if err := errors.Join(err, errors.Join(res.Report.Warnings...)); err != nil {
			return err
		}
		if res.Report.Decision == winnow.Compacted {
			took, total, inStore = append(took, elapsed), total+elapsed, inStore+timed.spent
		}
	}
	if len(took) == 0 {
		return errors.New("nothing was compacted")
	}
	count := float64(len(took))
	figures["compactions"] = count
	figures["ms/compaction"] = milliseconds(total) / count
	figures["ms/slowest"] = milliseconds(slices.Max(took))
	figures["store-ms/compaction"] = milliseconds(inStore) / count
	return nil
}

// readBack times Refs, and then a Get of every text, in a store that has just been opened.
func readBack(dir string, figures map[string]float64) error {
	folder, err := store.NewFolder(dir)
	if err != nil {
		return err
	}
	start := time.Now()
	refs, err := folder.Refs(context.Background(), id)
	if err != nil {
		return err
	}
	figures["ms/first-Refs"] = milliseconds(time.Since(start))
	start = time.Now()
	for _, ref := range refs {
		if _, err := folder.Get(context.Background(), id, ref); err != nil {
			return err
		}
	}
	figures["texts"] = float64(len(refs))
	figures["ms/Get"] = milliseconds(time.Since(start)) / float64(len(refs))
	return nil
}

// timedStore adds up the time that is spent in the methods that a compaction calls.
type timedStore struct {
	winnow.Store
	spent time.Duration
}

func (s *timedStore) since(start time.Time) { s.spent += time.Since(start) }

func (s *timedStore) Load(ctx context.Context, id string) ([]byte, error) {
	defer s.since(time.Now())
	return s.Store.Load(ctx, id)
}

func (s *timedStore) Swap(ctx context.Context, id string, old, next []byte) error {
	defer s.since(time.Now())
	return s.Store.Swap(ctx, id, old, next)
}

func (s *timedStore) Put(ctx context.Context, id string, texts map[string]string) error {
	defer s.since(time.Now())
	return s.Store.Put(ctx, id, texts)
}

func (s *timedStore) Get(ctx context.Context, id, ref string) (string, error) {
	defer s.since(time.Now())
	return s.Store.Get(ctx, id, ref)
}
