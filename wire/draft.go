package wire

import (
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// draft is a changed or new message that is to be written.
type draft struct {
	role winnow.Role
	name string
	// item is what the message was decoded from, and base is that item's value. For a message that
	// was made by hand, item is nil and base is absent.
	item  *item
	base  rawjson.Value
	parts []piece
}

// piece is a part of a draft.
type piece struct {
	*winnow.Part
	spot spot
	// was is the part as it was decoded, from the value base under the member key. All three are
	// zero for a part that was made by hand.
	was  winnow.Part
	base rawjson.Value
	key  string
	// intact says that base can be written as it is. parted is as in [block].
	intact, parted bool
	// mark is the cache mark that the part goes out with, or "". remarked says that this differs
	// from the mark that it came with.
	mark     string
	remarked bool
}

func (w *writer) draft(it *item) draft {
	d := draft{role: w.messages[w.at].Role, name: w.messages[w.at].Name, item: it, parts: w.pieces()}
	if it != nil {
		d.base = it.value
	}
	switch d.role {
	case winnow.RoleSystem, winnow.RoleUser, winnow.RoleAssistant:
	case winnow.RoleTool:
		// Where results have no messages of their own, those of one step share a user message.
		for w.rules.ResultsFromUser && w.at+1 < len(w.messages) && w.messages[w.at+1].Role == winnow.RoleTool {
			w.at++
			d.parts = append(d.parts, w.pieces()...)
		}
		d.role = winnow.RoleUser
	default:
		w.err = fmt.Errorf("wire: message %d: unknown role %q", w.at, d.role)
	}
	return d
}

// rewrite is the entry that was written for a user's message that has only texts.
type rewrite struct {
	draft
	raw string
}

// write adds the entries for a draft. A digest is long and goes out at every call, so the entry for a user's
// texts, which depends on nothing else in the body, is kept with their item.
func (w *writer) write(d draft) {
	keep := w.body.opts.ReadOnly && d.base.IsObject() && d.role == winnow.RoleUser &&
		!slices.ContainsFunc(d.parts, func(p piece) bool { return !isPlainText(p) })
	if keep {
		same := func(p, q piece) bool {
			return p.Text == q.Text && p.base == q.base && p.mark == q.mark && p.remarked == q.remarked
		}
		if last := d.item.rewritten.Load(); last != nil && last.name == d.name && slices.EqualFunc(last.parts, d.parts, same) {
			w.add(d.item, last.raw)
			return
		}
	}
	joined, at := d, len(w.entries)
	joined.parts = w.joinTexts(d)
	if w.body.format.write(w, joined); keep && w.err == nil && len(w.entries) == at+1 && w.entries[at].item == d.item {
		for i := range d.parts {
			d.parts[i].Part = new(*d.parts[i].Part) // The caller's may be in a large slice, or be edited.
		}
		d.item.rewritten.Store(&rewrite{d, w.entries[at].raw})
	}
}

func (w *writer) pieces() []piece {
	parts := w.messages[w.at].Parts
	pieces := make([]piece, 0, len(parts))
	for j := range parts {
		p := piece{Part: &parts[j], spot: spot{w.at, j}}
		if b := w.body.format.blockOf(p.Part); b != nil {
			p.was, p.base, p.key, p.parted = b.part, b.value, b.key, b.parted
			p.intact, p.mark = b.matches(p.Part) && !b.parted, lastMark(b.marks)
		}
		if mark, ok := w.marks[p.spot]; ok {
			p.mark, p.remarked = mark, true
		}
		switch {
		case p.intact:
		case p.Signature != "" && p.Signature == p.was.Signature && (p.Text != p.was.Text || p.Kind == winnow.KindOpaque):
			w.fail(p, "a signed part must be kept whole or removed")
		case p.Kind == winnow.KindOpaque && len(p.Media) > 0:
			w.fail(p, "an opaque part that holds media must be kept whole or removed")
		case p.Kind == winnow.KindText && blank(p.Text), p.Kind == winnow.KindMedia && len(p.Media) == 0:
			continue
		case !slices.Contains([]winnow.Kind{
			winnow.KindText, winnow.KindCall, winnow.KindResult, winnow.KindReasoning, winnow.KindMedia, winnow.KindOpaque,
		}, p.Kind):
			w.fail(p, fmt.Sprintf("unknown kind %q", p.Kind))
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func (w *writer) fail(p piece, cause string) {
	if w.err == nil {
		w.err = fmt.Errorf("wire: message %d, part %d: %s", p.spot.message, p.spot.part, cause)
	}
}

// envelope returns the object in which to put the message's content. If the message is new or has
// changed its role, the object gets the given name for its role.
func (d draft) envelope(role string) *rawjson.Object {
	if d.item != nil && d.item.role == d.role && d.base.IsObject() {
		return d.base.Edit()
	}
	return d.base.Edit().SetText("role", role)
}

// edit returns a copy of the part's block to change. A part with no block gets a new one of the
// given type.
func (p piece) edit(typ string) *rawjson.Object {
	if p.base.IsObject() {
		return p.base.Edit()
	}
	return typed(typ)
}

func (p piece) sameOutput() bool {
	return p.base.Present() && p.Text == p.was.Text && slices.Equal(p.Media, p.was.Media)
}

// mediaBlocks returns the blocks of a media part that is new or changed. The members that describe
// its old content are removed, and any others are kept.
func (p piece) mediaBlocks(write func(winnow.Media) *rawjson.Object) []string {
	blocks := make([]string, len(p.Media))
	for i, m := range p.Media {
		blocks[i] = write(m).String()
	}
	if p.base.IsObject() {
		o := p.base.Edit().Delete("source", "image_url", "input_audio", "file", "file_id", "file_url", "file_data", "detail",
			"inlineData", "inline_data", "fileData", "mediaResolution", "media_resolution")
		fresh, _ := rawjson.Parse(blocks[0]) // This JSON was written just now.
		for key, v := range fresh.Members() {
			o.Set(key, v.Raw())
		}
		blocks[0] = o.String()
	}
	return blocks
}
