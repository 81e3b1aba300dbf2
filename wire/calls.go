package wire

import (
	"cmp"
	"encoding/json"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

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

// callOf returns the call that a new result answers, and the value that the call was decoded from.
// In some formats a result takes its type or its name from its call.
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

// setArguments writes a call's arguments under key. They are written as a string if asString is
// set, and otherwise as an object.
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
