package winnow

import "fmt"

const mediaNote = "[media removed]"

// shedMedia removes media, oldest first, from a request that is over its limit
// in bytes or images. It goes on to half of the limit, so that the next image
// does not cost the cache again, but takes the newest only if it has to.
func (r Request) shedMedia(now, limit size) []Message {
	goal := size{bytes: limit.bytes, images: limit.images}
	if now.bytes > limit.bytes {
		goal.bytes /= 2
	}
	if now.images > limit.images {
		goal.images /= 2
	}
	messages, o := clone(r.Messages), OutlineOf(r.Messages)
	user := newestUser(messages, o)
	for _, newest := range []bool{false, true} {
		for i := o.first; i < len(messages); i++ {
			m := messages[i]
			if m.Pinned || newest != (i == user || i >= o.Steps[len(o.Steps)-1].Start) {
				continue
			}
			for j, p := range m.Parts {
				if len(p.Media) == 0 || p.Pinned || p.Signature != "" || now.bytes <= goal.bytes && now.images <= goal.images {
					continue
				}
				m.Parts[j] = Part{Kind: KindText, Text: mediaNote}
				if p.Kind == KindResult {
					m.Parts[j] = r.Cut(p, p.Text+"\n", fmt.Sprint(len(p.Media), " media removed"), "")
				}
				was, is := bulkOf([]Part{p}), bulkOf(m.Parts[j:j+1])
				now.bytes, now.images = now.bytes-was.bytes+is.bytes, now.images-was.images
			}
		}
		goal = limit
	}
	return messages
}
