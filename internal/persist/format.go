package persist

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/winnow/winnow/internal/identity"
)

// The types in this file are the stored format. Nothing else uses them, so no change
// to the engine or to the public API can alter what is saved by accident.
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
	Born         time.Time         `json:"born,omitzero"`
	Policy       storedPolicy      `json:"policy,omitzero"`
	Notes        []rawText         `json:"notes,omitempty"`
	Unpinned     []rawText         `json:"unpinned,omitempty"`
	Due          string            `json:"due,omitempty"`
	Instructions rawText           `json:"instructions,omitempty"`
	Checkpoints  []json.RawMessage `json:"checkpoints,omitempty"`
	Attachments  []json.RawMessage `json:"attachments,omitempty"`
	Commits      int               `json:"commits,omitempty"`
	FirstLen     int               `json:"first_len,omitempty"`
	Skipped      int               `json:"skipped,omitempty"`
	Shortfall    int               `json:"shortfall,omitempty"`
	Learnt       storedLearnt      `json:"learnt,omitzero"`
	Ledger       []storedEntry     `json:"ledger,omitempty"`
	LastRequest  time.Time         `json:"last_request,omitzero"`
	LastModel    time.Time         `json:"last_model,omitzero"`
	Used         int               `json:"used,omitempty"`
	Reserve      int               `json:"reserve,omitempty"`
}

type storedPolicy struct {
	Mode     string        `json:"mode,omitempty"`
	Trigger  storedTrigger `json:"trigger,omitzero"`
	Target   int           `json:"target,omitempty"`
	MinBatch int           `json:"min_batch,omitempty"`
	MinSpan  int           `json:"min_span,omitempty"`
	Cooldown time.Duration `json:"cooldown,omitempty"`
	Window   int           `json:"window,omitempty"`
}

type storedTrigger struct {
	Percent float64 `json:"percent,omitempty"`
	Tokens  int     `json:"tokens,omitempty"`
}

type storedCheckpoint struct {
	Len      int           `json:"len"`
	Hash     hexHash       `json:"hash"`
	View     []storedSlot  `json:"view"`
	ViewHash hexHash       `json:"view_hash"`
	Tail     int           `json:"tail,omitempty"`
	Window   int           `json:"window,omitempty"`
	Prepared *storedReport `json:"prepared,omitempty"`
	// Trace has markBytes for each message: the start of its sum, and then its part.
	Trace []byte `json:"trace,omitempty"`
	// Page is absent in version 1, and "" if nothing has been archived yet.
	Page     *string `json:"page"`
	Detached bool    `json:"detached,omitempty"`
}

const markBytes = 9

type storedAttachment struct {
	At       int             `json:"at"`
	Hash     hexHash         `json:"hash"`
	Text     rawText         `json:"text,omitempty"`
	Passages []storedPassage `json:"passages,omitempty"`
}

type storedPassage struct {
	Ref    string `json:"ref"`
	Source string `json:"source,omitempty"`
	Name   string `json:"name,omitempty"`
	Step   int    `json:"step,omitempty"`
	Tokens int    `json:"tokens"`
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
	Kind       string        `json:"kind"`
	Text       rawText       `json:"text,omitempty"`
	ID         string        `json:"id,omitempty"`
	Name       string        `json:"name,omitempty"`
	Signature  string        `json:"signature,omitempty"`
	Media      []storedMedia `json:"media,omitempty"`
	Error      bool          `json:"error,omitempty"`
	ToolOutput bool          `json:"tool_output,omitempty"`
	Ref        string        `json:"ref,omitempty"`
}

type storedMedia struct {
	MIME, Data, URL string
	Width, Height   int
	Detail          string
}

type storedReport struct {
	Stages     []string        `json:"stages,omitempty"`
	Phase      int             `json:"phase,omitempty"`
	Summarized bool            `json:"summarized,omitempty"`
	LastResort bool            `json:"last_resort,omitempty"`
	Before     int             `json:"before"`
	After      int             `json:"after"`
	Removed    []storedRemoval `json:"removed,omitempty"`
	Files      []string        `json:"files,omitempty"`
	Summaries  storedUsage     `json:"summaries,omitzero"`
}

type storedUsage struct {
	Calls  int `json:"calls"`
	Input  int `json:"input"`
	Output int `json:"output"`
}

type storedRemoval struct {
	Kind   string `json:"kind"`
	Tool   string `json:"tool,omitempty"`
	Ref    string `json:"ref,omitempty"`
	Tokens int    `json:"tokens"`
	Cut    bool   `json:"cut,omitempty"`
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

type storedEntry struct {
	ID          int          `json:"id"`
	Reason      string       `json:"reason"`
	Status      string       `json:"status"`
	Started     time.Time    `json:"started"`
	Ended       time.Time    `json:"ended,omitzero"`
	Policy      storedPolicy `json:"policy,omitzero"`
	Before      int          `json:"before,omitempty"`
	After       int          `json:"after,omitempty"`
	FirstKept   int          `json:"first_kept,omitempty"`
	SummaryHash string       `json:"summary_hash,omitempty"`
	ErrorHash   string       `json:"error_hash,omitempty"`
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
type hexHash identity.Hash

func (h hexHash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

func (h *hexHash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("hash of the wrong length")
	}
	_, err := hex.Decode(h[:], text)
	return err
}
