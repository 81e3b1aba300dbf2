package sessions

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/winnow/winnow"
)

// recordVersion is the version of a record's format. Raise it for any change that an earlier release
// would misread, and go on reading every earlier version.
const recordVersion = 1

// record is what the transport stores about a conversation, beside the conversation's own state. It
// holds no message text. It is saved as the state of an id of its own.
type record struct {
	Version int `json:"winnow_transport"`
	// Used says that the conversation has made a model request. Its key is settled from then on.
	Used bool `json:"used,omitempty"`
	// Scope, in hexadecimal, is set if the conversation lives under the key that the first release gave it.
	Scope string `json:"scope,omitempty"`
	// Cleared says that the conversation was deleted before any such key could be worked out. Whatever
	// is found under one is to be deleted too.
	Cleared bool `json:"cleared,omitempty"`

	// These are the role and the model of the last request.
	System uint32 `json:"system,omitempty"`
	Tools  int    `json:"tools,omitempty"`
	Brief  bool   `json:"brief,omitempty"`
	Model  string `json:"model,omitempty"`
	Window int    `json:"window,omitempty"`
	// Day is the day of that request, counted from 1970. It makes the record be written daily, so that a
	// store which expires idle ids keeps the record about as long as the conversation.
	Day int64 `json:"day,omitempty"`
}

// recordID returns the id of a conversation's record, which can be that of no conversation.
func (k key) recordID() string { return hex.EncodeToString(k.scope[:]) + "#" + k.id }

// readRecord takes a damaged record for none, since all that it says can be found out again.
func readRecord(data []byte) (record, error) {
	var rec record
	if json.Unmarshal(data, &rec) != nil {
		rec = record{}
	}
	if rec.Version > recordVersion {
		return record{}, fmt.Errorf("%w: the transport's record has version %d", winnow.ErrState, rec.Version)
	}
	return rec, nil
}

func (r record) bytes() []byte {
	r.Version = recordVersion
	data, _ := json.Marshal(r) // Strings, numbers and booleans always encode.
	return data
}

func (r record) role() Role {
	return Role{System: r.System, Tools: r.Tools, Brief: r.Brief}
}

// keyOf returns the key under which the conversation lives, given its own.
func (r record) keyOf(own key) key {
	if scope, err := hex.DecodeString(r.Scope); err == nil && len(scope) == len(own.scope) {
		own.scope = Scope(scope)
	}
	return own
}

// settled reports whether the conversation's key is known for good.
func (r record) settled() bool { return r.Used || r.Scope != "" }
