package compact

import (
	"slices"
	"sync"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/archive"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/llm"
)

// account lists in the report what an outcome removes, and adds all of it to the batch
// for the archive. It returns the catalog's entries for those texts. It goes by content, so it
// works for any strategy.
func (p *Pass) account(out *Outcome) (entries []archive.CatalogEntry) {
	given, whole := p.Request.Messages, p.Request.Meter.SkippingReasoning(false)
	kept, calls := history.CensusOf(out.Messages), callsByOutput(given)
	// stubs holds the tokens of the stub that stands for each reference.
	stubs := map[string]int{}
	for _, m := range out.Messages {
		for _, part := range m.Parts {
			if part.Ref != "" {
				stubs[part.Ref] = whole.Part(part)
			}
		}
	}
	var removed []compaction.Removal
	var files []string
	history.EachOrigin(given, func(i, j int, origin archive.CatalogEntry) {
		part := given[i].Parts[j]
		// An old digest is not archived, since the originals of what it says already are.
		if kept.Take(&part) || part.From.IsZero() && digest.Is(part.Text) {
			return
		}
		gone := compaction.Removal{Kind: part.Kind, Ref: out.batch.KeepPart(part), Tokens: whole.Part(part)}
		if left, cut := stubs[archive.StubRef(part, gone.Ref)]; cut {
			gone.Cut, gone.Tokens = true, gone.Tokens-left
		}
		if call, ok := calls[[2]int{i, j}]; ok {
			gone.Tool = call.Name
			files = append(files, filesRead(p.Request.Files(call))...)
		} else if part.Kind == llm.KindCall {
			gone.Tool = part.Name
		}
		for _, media := range part.Media {
			cost := whole.Part(llm.Part{Kind: llm.KindMedia, Media: []llm.Media{media}})
			gone.Tokens -= cost
			ref := out.batch.Keep(archive.MediaText(media))
			if removed = append(removed, compaction.Removal{Kind: llm.KindMedia, Tool: gone.Tool, Ref: ref, Tokens: cost}); ref != "" {
				entries = append(entries, archive.CatalogEntry{Ref: ref, Source: archive.Media, Step: origin.Step})
			}
		}
		if part.Kind != llm.KindMedia {
			removed = append(removed, gone)
		}
		if origin.Ref = gone.Ref; gone.Ref != "" {
			entries = append(entries, origin)
		}
	})
	slices.Sort(files)
	out.Report.Removed, out.Report.Files = removed, slices.Compact(files)
	return entries
}

// callsByOutput returns the call that each output answers, by the output's indices.
func callsByOutput(messages []llm.Message) map[[2]int]llm.Part {
	calls := map[[2]int]llm.Part{}
	for _, s := range history.OutlineOf(messages).Steps {
		for _, o := range s.Outputs {
			calls[[2]int{o.Message, o.Part}] = o.Call
		}
	}
	return calls
}

func filesRead(accesses []compaction.FileAccess) (paths []string) {
	for _, a := range accesses {
		if a.Op == compaction.FileRead {
			paths = append(paths, a.Path)
		}
	}
	return paths
}

// RememberFiles returns a recogniser that reads each call only once, however many times
// the runs of a pass ask about it.
func RememberFiles(files func(llm.Part) []compaction.FileAccess) func(llm.Part) []compaction.FileAccess {
	var mu sync.Mutex
	known := map[history.PartKey][]compaction.FileAccess{}
	return func(call llm.Part) []compaction.FileAccess {
		mu.Lock()
		defer mu.Unlock()
		key := history.KeyOf(&call)
		accesses, ok := known[key]
		if !ok {
			accesses = files(call)
			known[key] = accesses
		}
		return accesses
	}
}
