package winnow

import (
	"slices"

	"github.com/winnow/winnow/internal/digest"
)

// account lists what an outcome removes, and stages all of it for the archive.
// It goes by content, so it holds for any strategy.
func (p *pass) account(out *outcome) {
	r := p.request
	r.archive = out.archive
	whole := r.Meter.withReasoning()

	kept := census(out.messages)
	stubs := map[string]int{} // the tokens of what stands for each reference
	for _, m := range out.messages {
		for _, part := range m.Parts {
			if part.Ref != "" {
				stubs[part.Ref] = whole.Part(part)
			}
		}
	}
	calls := map[[2]int]Part{}
	for _, s := range OutlineOf(p.messages).Steps {
		for _, o := range s.Outputs {
			calls[[2]int{o.Message, o.Part}] = o.Call
		}
	}
	var removed []Removal
	var files []string
	for i, m := range p.messages {
		for j, part := range m.Parts {
			if key := keyOf(&part); kept[key] > 0 {
				kept[key]--
				continue
			}
			// What our own digest said is in the archive already, in the original.
			if part.from == (place{}) && digest.Is(part.Text) {
				continue
			}
			gone := Removal{Kind: part.Kind, Ref: r.Keep(part), Tokens: whole.Part(part)}
			if left, cut := stubs[refFor(part, gone.Ref)]; cut {
				gone.Cut, gone.Tokens = true, gone.Tokens-left
			}
			if call, ok := calls[[2]int{i, j}]; ok {
				gone.Tool = call.Name
				files = append(files, filesRead(r.Files(call))...)
			} else if part.Kind == KindCall {
				gone.Tool = part.Name
			}
			for _, media := range part.Media {
				cost := whole.Part(Part{Kind: KindMedia, Media: []Media{media}})
				gone.Tokens -= cost
				removed = append(removed, Removal{Kind: KindMedia, Tool: gone.Tool, Ref: r.archive.keep(mediaText(media)), Tokens: cost})
			}
			if part.Kind != KindMedia {
				removed = append(removed, gone)
			}
		}
	}
	slices.Sort(files)
	out.report.Removed, out.report.Files = removed, slices.Compact(files)
}

// refFor returns the reference that a stub for p would have.
func refFor(p Part, archived string) string {
	switch {
	case p.Ref != "":
		return p.Ref
	case archived != "":
		return archived
	}
	return refOf(p.Text)
}

func filesRead(accesses []FileAccess) (paths []string) {
	for _, a := range accesses {
		if a.Op == FileRead {
			paths = append(paths, a.Path)
		}
	}
	return paths
}
