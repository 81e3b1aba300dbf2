package rawjson

import (
	"slices"
	"strings"
)

// Object is a JSON object that is being written. Members that are left alone keep their bytes and
// their order. Each method that changes the Object returns it, so that calls can be chained.
type Object struct {
	members []member
	closer  string
}

type member struct {
	key string
	// lead is the text between the comma or the brace before the member and its value.
	lead string
	raw  string
	// was is the original value. It is absent once the member has been set.
	was Value
}

// New returns an empty object.
func New() *Object { return &Object{closer: "}"} }

// Edit returns a copy of v to change, or an empty object if v is not one.
func (v Value) Edit() *Object {
	o := New()
	if !v.IsObject() {
		return o
	}
	end := v.node().start + 1
	for key, value := range v.Members() {
		lead := v.doc.text[end:value.node().start]
		if len(o.members) > 0 {
			_, lead, _ = strings.Cut(lead, ",")
		}
		o.members = append(o.members, member{key, lead, value.Raw(), value})
		end = value.node().end
	}
	o.closer = v.doc.text[end:v.node().end]
	return o
}

// Set gives the key a value, which must be valid JSON.
func (o *Object) Set(key, raw string) *Object {
	found := false
	for i := range o.members {
		if m := &o.members[i]; m.key == key {
			m.raw, m.was, found = raw, Value{}, true
		}
	}
	if !found {
		o.members = append(o.members, member{key: key, lead: Quote(key) + ":", raw: raw})
	}
	return o
}

// SetText gives the key a string, unless it has that string already.
func (o *Object) SetText(key, text string) *Object {
	if o.original(key).Is(text) {
		return o
	}
	return o.Set(key, Quote(text))
}

// SetOptional is like SetText, but an empty text removes the string that the key had.
func (o *Object) SetOptional(key, text string) *Object {
	switch {
	case text != "":
		return o.SetText(key, text)
	case o.original(key).Text() != "":
		return o.Delete(key)
	}
	return o
}

func (o *Object) original(key string) Value {
	for _, m := range slices.Backward(o.members) {
		if m.key == key {
			return m.was
		}
	}
	return Value{}
}

// Delete removes the keys.
func (o *Object) Delete(keys ...string) *Object {
	o.members = slices.DeleteFunc(o.members, func(m member) bool { return slices.Contains(keys, m.key) })
	return o
}

// String returns the object as JSON.
func (o *Object) String() string {
	pieces := append(make([]string, 0, 3*len(o.members)+2), "{")
	for i, m := range o.members {
		if i > 0 {
			pieces = append(pieces, ",")
		}
		pieces = append(pieces, m.lead, m.raw)
	}
	return strings.Join(append(pieces, o.closer), "")
}

// List returns an array of the values, which must be valid JSON.
func List(raws ...string) string { return "[" + strings.Join(raws, ",") + "]" }
