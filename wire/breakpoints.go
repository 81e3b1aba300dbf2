package wire

import (
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
)

// breakpointKey is OpenAI's cache mark. It stands on a block of what the model is given, and never
// on one that the model wrote.
const breakpointKey = "prompt_cache_breakpoint"

// keepBreakpoints moves each of OpenAI's cache marks that an edit has lost to the last entry that can
// bear it, at or before its place. In the explicit mode nothing is cached without a mark.
func (w *writer) keepBreakpoints() {
	b, last := w.body, -1
	// first holds, for each of the body's items, the first entry that was made from it, plus 1.
	first := make([]int, len(b.items))
	for i, e := range slices.Backward(w.entries) {
		if b.owns(e.item) {
			first[e.item.index], last = i+1, max(last, e.item.index)
		}
	}
	// The items after the last that is left have not been removed, but are yet to be sent. end is
	// the number of entries up to the item's place, and done is where the last search ended.
	end, done := len(w.entries), len(w.entries)
	for i := last; i >= 0; i-- {
		it := b.items[i]
		// Compaction moves system messages forward, so they do not show where a gap is.
		kept := first[i] > 0
		if kept && it.role != winnow.RoleSystem {
			end = first[i]
		}
		if mark := breakpointIn(it.value); mark.Present() && (!kept || it.role != winnow.RoleSystem) && end <= done {
			for done = end - 1; done >= 0 && !w.entries[done].bear(mark, b.format.textType); {
				done--
			}
		}
		if kept && it.role != winnow.RoleSystem {
			end--
		}
	}
}

func breakpointIn(entry rawjson.Value) (mark rawjson.Value) {
	for block := range entry.Get(contentKey, "output").Elements() {
		if m := block.Get(breakpointKey); m.Present() {
			mark = m
		}
	}
	return mark
}

// bear puts the mark on the entry's last block, unless the entry has a mark already. It reports
// false if the entry cannot have one.
func (e *written) bear(mark rawjson.Value, textType string) bool {
	v, key := e.value(), contentKey
	if typ := v.Get("type"); typ.Is("function_call_output") || typ.Is("custom_tool_call_output") {
		key = "output"
	} else if !v.Get("role").Present() || e.role == winnow.RoleAssistant {
		return false
	}
	if breakpointIn(v).Present() {
		return true
	}
	var blocks []string
	var last *rawjson.Object
	if content := v.Get(key); content.IsArray() {
		for block := range content.Elements() {
			blocks, last = append(blocks, block.Raw()), block.Edit()
		}
	} else if content.Text() != "" {
		blocks, last = []string{""}, typed(textType).Set("text", content.Raw())
	}
	if last != nil {
		blocks[len(blocks)-1] = last.Set(breakpointKey, mark.Raw()).String()
		e.raw = v.Edit().Set(key, rawjson.List(blocks...)).String()
	}
	return last != nil
}
