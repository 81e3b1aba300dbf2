package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// Encode returns the body with the given messages in place of its own. They may
// be its own or any prefix of them, edited, rearranged or made by hand. If
// nothing changed, the result is the very slice that was decoded.
//
// A message becomes several entries where the format needs it, such as one for
// each result. New blank text, and a message left with nothing, are not written.
// Anthropic's cache marks on what was removed move to the nearest block before.
// Gemini's list has no system role, so a new system message is the user's there.
//
// It is an error to change a signed part's text and keep its signature, or to
// give a call arguments that the provider could not parse.
func (b *Body) Encode(messages []winnow.Message) ([]byte, error) {
	if b.format == nil {
		return nil, errors.New("wire: Encode needs a Body from Decode")
	}
	same := 0
	for same < min(len(messages), len(b.items)) && messages[same].Data == any(b.items[same]) && b.items[same].matches(&messages[same]) {
		same++
	}
	switch {
	case same == len(messages) && same == len(b.items):
		return b.input, nil
	case same == len(messages) && same > 0:
		return slices.Concat(b.input[:b.entries[same-1].end()], b.input[b.to:]), nil
	}
	w := writer{body: b, messages: messages, entries: make([]written, 0, len(messages))}
	if err := w.writeAll(); err != nil {
		return nil, err
	}
	return w.bytes(), nil
}

// writer builds the list of a body that has changed.
type writer struct {
	body     *Body
	messages []winnow.Message
	marks    map[spot]string // cache marks that differ from the decoded ones
	entries  []written
	bare     bool // the only entry stands for the list, and needs no brackets

	at      int                       // the message being written
	calls   map[string][]*winnow.Part // by id, the unanswered calls before position indexed
	indexed spot
	err     error
}

// spot is the position of a part in the messages being written.
type spot struct{ message, part int }

type written struct {
	gap  []byte // the comma and white space before it, if it had any
	raw  string
	item *item       // what it was made from, or nil
	role winnow.Role // that of the message that it was written for
}

// value returns the entry as a value. It is absent if an edit made it too deep to read.
func (e *written) value() rawjson.Value {
	if e.item != nil && e.raw == e.item.value.Raw() {
		return e.item.value
	}
	v, _ := rawjson.Parse(e.raw)
	return v
}

// draft is a message to write.
type draft struct {
	role  winnow.Role
	name  string
	item  *item         // nil if it was made by hand
	base  rawjson.Value // the item's value
	parts []piece
}

// piece is a part to write.
type piece struct {
	*winnow.Part
	spot   spot
	was    winnow.Part   // as decoded
	base   rawjson.Value // absent if it was made by hand
	key    string
	intact bool
	parted bool
	// mark is the cache mark that the part goes out with, or "". remarked says that base has
	// another one.
	mark     string
	remarked bool
}

func (w *writer) writeAll() error {
	f := w.body.format
	if f.marks {
		w.marks = w.body.planMarks(w.messages)
	}
	for ; w.at < len(w.messages); w.at++ {
		m := &w.messages[w.at]
		it := f.itemOf(m)
		if it.matches(m) && it.value.IsObject() && !w.remarked(m) {
			w.add(it, it.value.Raw())
			continue
		}
		if d := w.draft(it); len(d.parts) > 0 && w.err == nil {
			d.parts = w.joinTexts(d)
			f.write(w, d)
		}
		if w.err != nil {
			return w.err
		}
	}
	w.mendCitations()
	if f.alternates {
		w.mergeNeighbours()
	}
	return nil
}

func (w *writer) remarked(m *winnow.Message) bool {
	for j := 0; len(w.marks) > 0 && j < len(m.Parts); j++ {
		if _, ok := w.marks[spot{w.at, j}]; ok {
			return true
		}
	}
	return false
}

func (w *writer) draft(it *item) draft {
	d := draft{role: w.messages[w.at].Role, name: w.messages[w.at].Name, item: it, parts: w.pieces()}
	if it != nil {
		d.base = it.value
	}
	switch f := w.body.format; d.role {
	case winnow.RoleSystem, winnow.RoleUser, winnow.RoleAssistant:
	case winnow.RoleTool:
		// Where results have no messages of their own, those of one step share a user message.
		for f.resultsFromUser && w.at+1 < len(w.messages) && w.messages[w.at+1].Role == winnow.RoleTool {
			w.at++
			d.parts = append(d.parts, w.pieces()...)
		}
		d.role = winnow.RoleUser
	default:
		w.err = fmt.Errorf("wire: message %d: unknown role %q", w.at, d.role)
	}
	return d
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

// add appends an entry, with the spacing that it had in this body. it may be nil.
func (w *writer) add(it *item, raw string) {
	e, entries := written{raw: raw, item: it, role: w.messages[w.at].Role}, w.body.entries
	if e.role == winnow.RoleTool && w.body.format.resultsFromUser {
		e.role = winnow.RoleUser
	}
	if i := 1; len(entries) > 1 {
		if it != nil && it.index < len(entries) {
			i = max(it.index, 1)
		}
		e.gap = w.body.input[entries[i-1].end():entries[i].start]
	}
	w.entries = append(w.entries, e)
}

func (w *writer) bytes() []byte {
	b := w.body
	size := b.from + len(b.input) - b.to + 2
	for _, e := range w.entries {
		size += len(e.gap) + 1 + len(e.raw)
	}
	out := append(make([]byte, 0, size), b.input[:b.from]...)
	brackets := b.bare && !w.bare
	if brackets {
		out = append(out, '[')
	}
	for i, e := range w.entries {
		if i > 0 && e.gap == nil {
			out = append(out, ',')
		} else if i > 0 {
			out = append(out, e.gap...)
		}
		out = append(out, e.raw...)
	}
	if brackets {
		out = append(out, ']')
	}
	return append(out, b.input[b.to:]...)
}

// writeResults adds a message for each result in a draft, for a format in which results have
// messages of their own. Those must directly follow their calls, so it returns the rest of the
// draft to be written after them.
func (w *writer) writeResults(d draft, result func(*writer, piece) string) draft {
	var rest []piece
	for _, p := range d.parts {
		if p.Kind == winnow.KindResult {
			w.add(d.item, result(w, p))
		} else {
			rest = append(rest, p)
		}
	}
	if d.parts = rest; d.item != nil && d.item.role == winnow.RoleTool {
		d.item, d.base = nil, rawjson.Value{}
	}
	return d
}

// callOf returns the call that a new result answers, and what that was decoded
// from. A result takes its type or its name from there.
func (w *writer) callOf(result piece) (winnow.Part, rawjson.Value) {
	if w.calls == nil {
		w.calls = map[string][]*winnow.Part{}
	}
	for at := &w.indexed; *at != result.spot; {
		parts := w.messages[at.message].Parts
		if at.part == len(parts) {
			*at = spot{message: at.message + 1}
			continue
		}
		switch p := &parts[at.part]; {
		case p.Kind == winnow.KindCall:
			w.calls[p.ID] = append(w.calls[p.ID], p)
		case p.Kind == winnow.KindResult && len(w.calls[p.ID]) > 0:
			w.calls[p.ID] = w.calls[p.ID][1:]
		}
		at.part++
	}
	open := w.calls[result.ID]
	if len(open) == 0 {
		return winnow.Part{}, rawjson.Value{}
	}
	if b := w.body.format.blockOf(open[0]); b != nil {
		return *open[0], b.value
	}
	return *open[0], rawjson.Value{}
}

// setArguments writes a call's arguments under key, as a string if the format
// has them so and otherwise as an object.
func (w *writer) setArguments(o *rawjson.Object, key string, p piece, asString bool) {
	switch {
	case p.base.Present() && p.Text == p.was.Text:
	case asString && !json.Valid([]byte(p.Text)) && json.Valid([]byte(p.was.Text)):
		w.fail(p, "the call's arguments are no longer valid JSON")
	case asString:
		o.SetText(key, p.Text)
	case p.Text != "" && !isObject(p.Text):
		w.fail(p, "the call's arguments are not a JSON object")
	default:
		o.Set(key, cmp.Or(p.Text, "{}"))
	}
}

// envelope returns the message to put content in, with its role under the given name.
func (d draft) envelope(role string) *rawjson.Object {
	if d.item != nil && d.item.role == d.role && d.base.IsObject() {
		return d.base.Edit()
	}
	return d.base.Edit().SetText("role", role)
}

// edit returns the part's block to change, or a new one of the given type.
func (p piece) edit(typ string) *rawjson.Object {
	if p.base.IsObject() {
		return p.base.Edit()
	}
	return typed(typ)
}

func (p piece) sameOutput() bool {
	return p.base.Present() && p.Text == p.was.Text && slices.Equal(p.Media, p.was.Media)
}

// mediaBlocks writes a media part that is new or changed. The fields that
// describe its old content go, and any others stay.
func (p piece) mediaBlocks(write func(winnow.Media) *rawjson.Object) []string {
	blocks := make([]string, len(p.Media))
	for i, m := range p.Media {
		blocks[i] = write(m).String()
	}
	if p.base.IsObject() {
		o := p.base.Edit().Delete("source", "image_url", "input_audio", "file", "file_id", "file_url", "file_data", "detail",
			"inlineData", "inline_data", "fileData", "mediaResolution", "media_resolution")
		fresh, _ := rawjson.Parse(blocks[0]) // just written
		for key, v := range fresh.Members() {
			o.Set(key, v.Raw())
		}
		blocks[0] = o.String()
	}
	return blocks
}
