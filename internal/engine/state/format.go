package state

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/winnow/winnow/compaction"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/llm"
)

// The types in this file are the stored format, with the JSON forms of the public types that they hold.
// The fixtures in testdata/state hold all of them to what each release wrote.
//
// To add a field, add it here and to the two conversions in encode.go and decode.go.

// version is the version of the format. Raise it for any change that an earlier
// release would misread, and go on reading every earlier version.
//
// Version 1 held its checkpoints inline, and had no traces, catalog pages or attachments. Every field
// of it means the same in version 2, so one set of types reads both.
const version = 2

// envelope is the outermost object. CRC is the IEEE CRC-32 of the bytes of State.
type envelope struct {
	Version int             `json:"winnow"`
	CRC     uint32          `json:"crc"`
	State   json.RawMessage `json:"state"`
}

// storedState is the state. Each of its checkpoints and attachments is either the value itself or a [storedNote].
type storedState struct {
	Born         time.Time          `json:"born,omitzero"`
	Policy       compaction.Policy  `json:"policy,omitzero"`
	Notes        []rawText          `json:"notes,omitempty"`
	Unpinned     []rawText          `json:"unpinned,omitempty"`
	Due          string             `json:"due,omitempty"`
	Instructions rawText            `json:"instructions,omitempty"`
	Checkpoints  []json.RawMessage  `json:"checkpoints,omitempty"`
	Attachments  []json.RawMessage  `json:"attachments,omitempty"`
	Commits      int                `json:"commits,omitempty"`
	FirstLen     int                `json:"first_len,omitempty"`
	Skipped      int                `json:"skipped,omitempty"`
	Shortfall    int                `json:"shortfall,omitempty"`
	Learnt       storedLearnt       `json:"learnt,omitzero"`
	Ledger       []compaction.Entry `json:"ledger,omitempty"`
	LastRequest  time.Time          `json:"last_request,omitzero"`
	LastModel    time.Time          `json:"last_model,omitzero"`
	Used         int                `json:"used,omitempty"`
	Reserve      int                `json:"reserve,omitempty"`
	Window       int                `json:"window,omitempty"`
	Label        string             `json:"label,omitempty"`
}

type storedCheckpoint struct {
	Len      int                `json:"len"`
	Hash     hexHash            `json:"hash"`
	View     []storedSlot       `json:"view"`
	ViewHash hexHash            `json:"view_hash"`
	Tail     int                `json:"tail,omitempty"`
	Window   int                `json:"window,omitempty"`
	Prepared *compaction.Report `json:"prepared,omitempty"`
	// Trace has markBytes for each message: the start of its sum, and then its part.
	Trace []byte `json:"trace,omitempty"`
	// Page is absent in version 1, and "" if nothing has been archived yet.
	Page     *string `json:"page"`
	Detached bool    `json:"detached,omitempty"`
}

const markBytes = 9

type storedAttachment struct {
	At       int                  `json:"at"`
	Hash     hexHash              `json:"hash"`
	Text     rawText              `json:"text,omitempty"`
	Passages []compaction.Passage `json:"passages,omitempty"`
}

type storedSlot struct {
	From       int          `json:"from,omitempty"`
	Role       string       `json:"role,omitempty"`
	Pinned     bool         `json:"pinned,omitempty"`
	Nudge      bool         `json:"nudge,omitempty"`
	ToolOutput bool         `json:"tool_output,omitempty"`
	Parts      []storedPart `json:"parts,omitempty"`
}

type storedPart struct {
	Message int32          `json:"message,omitempty"`
	Part    int32          `json:"part,omitempty"`
	Content *storedContent `json:"content,omitempty"`
}

type storedContent struct {
	Kind       string      `json:"kind"`
	Text       rawText     `json:"text,omitempty"`
	ID         string      `json:"id,omitempty"`
	Name       string      `json:"name,omitempty"`
	Signature  string      `json:"signature,omitempty"`
	Media      []llm.Media `json:"media,omitempty"`
	Error      bool        `json:"error,omitempty"`
	ToolOutput bool        `json:"tool_output,omitempty"`
	Ref        string      `json:"ref,omitempty"`
}

type storedLearnt struct {
	Model    string        `json:"model,omitempty"`
	Len      int           `json:"len,omitempty"`
	Hash     hexHash       `json:"hash,omitzero"`
	Estimate int           `json:"estimate,omitempty"`
	Tokens   int           `json:"tokens,omitempty"`
	Scale    float64       `json:"scale,omitempty"`
	Window   int           `json:"window,omitempty"`
	Bytes    int           `json:"bytes,omitempty"`
	Images   int           `json:"images,omitempty"`
	Under    int           `json:"under,omitempty"`
	Until    time.Time     `json:"until,omitzero"`
	Plateau  storedPlateau `json:"plateau,omitzero"`
}

type storedPlateau struct {
	Tokens   int `json:"tokens"`
	Estimate int `json:"estimate"`
	Last     int `json:"last"`
	Flat     int `json:"flat,omitempty"`
}

// rawText is saved in base64, because JSON would replace any invalid UTF-8, and a
// resumed conversation must send the same bytes.
type rawText string

func (t rawText) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(t)), nil
}

func (t *rawText) UnmarshalText(text []byte) error {
	b, err := base64.StdEncoding.AppendDecode(nil, text)
	*t = rawText(b)
	return err
}

// hexHash is saved in hexadecimal.
type hexHash history.Hash

func (h hexHash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *hexHash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("hash of the wrong length")
	}
	_, err := hex.Decode(h[:], text)
	return err
}
