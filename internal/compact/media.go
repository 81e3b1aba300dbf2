package compact

import (
	"fmt"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// ShedMedia removes media, oldest first, from a request whose size is over its limit in
// bytes or images. It goes on to half of the limit, so that the next image does not cost
// the cache again. It takes the newest media only as far as the limit itself demands.
func (j Job) ShedMedia(size, limit history.Size) []llm.Message {
	goal := limit
	if size.Bytes > limit.Bytes {
		goal.Bytes /= 2
	}
	if size.Images > limit.Images {
		goal.Images /= 2
	}
	messages, o := history.Clone(j.Messages), history.OutlineOf(j.Messages)
	user := o.NewestUser(messages)
	for _, newest := range []bool{false, true} {
		for i := o.First; i < len(messages); i++ {
			m := messages[i]
			if m.Pinned || newest != (i == user || o.Steps[len(o.Steps)-1].Holds(i)) {
				continue
			}
			for k, p := range m.Parts {
				if len(p.Media) == 0 || p.Pinned || p.Signature != "" || size.Bytes <= goal.Bytes && size.Images <= goal.Images {
					continue
				}
				m.Parts[k] = history.WithoutMedia(p)
				if p.Kind == llm.KindResult {
					m.Parts[k] = j.Cut(p, p.Text+"\n", fmt.Sprint(len(p.Media), " media removed"), "")
				}
				was, is := history.Bulk(p), history.Bulk(m.Parts[k])
				size.Bytes, size.Images = size.Bytes-was.Bytes+is.Bytes, size.Images-was.Images
			}
		}
		goal = limit
	}
	return messages
}
