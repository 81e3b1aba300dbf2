package compact

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/archive"
)

// mediaBatchBytes is the most media that is given to the store at once, unless a single one is larger. A
// store may refuse a batch that is over its bound, and then only that batch is lost.
const mediaBatchBytes = 8 << 20

// archive lists what an outcome removes, and writes all of it to the store with a page for the catalog. It
// returns an error if the texts could not be written. They are then kept for when the store is back.
func (p *Pass) archive(ctx context.Context, out *Outcome) error {
	entries := p.account(out)
	out.Page = p.Page
	if err := p.Wanted(ctx); err != nil {
		return err
	}
	texts := map[string]string{}
	var media []string
	for ref, text := range out.batch.Texts() {
		if archive.IsMedia(text) {
			media = append(media, ref)
		} else {
			texts[ref] = text
		}
	}
	if len(entries) > 0 {
		ref, page := archive.CatalogPage{Parent: p.Page, Entries: entries}.Encode()
		out.Page, texts[ref] = ref, page
	}
	// Media goes first, so that a store which evicts the oldest keeps the text.
	p.archiveMedia(ctx, out, slices.Sorted(slices.Values(media)))
	if err := p.Shelf.Put(ctx, texts); err != nil {
		p.Shelf.PutLater(texts)
		return fmt.Errorf("winnow: archive not written: %w", err)
	}
	// The store refuses texts for a conversation that is gone, but not once another has begun under its id.
	if err := p.Wanted(ctx); err != nil {
		return errors.Join(err, p.Shelf.Remove(ctx, slices.AppendSeq(media, maps.Keys(texts))))
	}
	return nil
}

// archiveMedia writes the media with those references. The report then cites none that was not written.
func (p *Pass) archiveMedia(ctx context.Context, out *Outcome, refs []string) {
	all, lost := out.batch.Texts(), map[string]string{}
	var cause error
	for len(refs) > 0 {
		batch := map[string]string{}
		for size := 0; len(refs) > 0 && (size == 0 || size+len(all[refs[0]]) <= mediaBatchBytes); refs = refs[1:] {
			batch[refs[0]], size = all[refs[0]], size+len(all[refs[0]])
		}
		if err := p.Shelf.Put(ctx, batch); err != nil {
			maps.Copy(lost, batch)
			cause = err
		}
	}
	if cause == nil {
		return
	}
	p.Shelf.PutLater(lost)
	out.Report.Warnings = append(out.Report.Warnings, fmt.Errorf("winnow: %d images or files were not archived: %w", len(lost), cause))
	for i, r := range out.Report.Removed {
		if _, ok := lost[r.Ref]; ok {
			out.Report.Removed[i].Ref = ""
		}
	}
}
