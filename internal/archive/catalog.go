package archive

import (
	"encoding/json"
)

// This file records who or what each archived text came from, and when. A store keeps only the
// texts, so each compaction writes one page of the catalog beside them.
//
// Pages are part of the stored format. Texts that version 1 archived are on no page.

// Source says who or what a text came from.
type Source string

// The sources.
const (
	User      Source = "user"
	Assistant Source = "assistant"
	// Reasoning is the model's scratch work.
	Reasoning Source = "reasoning"
	// Call is the arguments of a tool call, and Output is what a tool returned.
	Call   Source = "call"
	Output Source = "output"
	// Harness is a system message, a nudge or a status block.
	Harness Source = "harness"
	// Media is an image or another file, whoever sent it.
	Media Source = "media"
)

// CatalogEntry describes one archived text.
type CatalogEntry struct {
	Ref    string `json:"ref"`
	Source Source `json:"source"`
	// Name is the speaker's own name, or the tool of a call or of its output.
	Name string `json:"name,omitempty"`
	// Step is the number of the text's step, counted from the start of the conversation.
	Step int `json:"step"`
	// Date says when the text was written, if the harness has said so.
	Date string `json:"date,omitempty"`
}

// Unknown is the parent of a page whose history had been compacted before there was a catalog of it.
// Anything in the archive may belong to that history.
const Unknown = "?"

// CatalogPage lists what one compaction archived, in the order of the history.
type CatalogPage struct {
	// Parent is the reference of the page of the compaction that this one built on. It is "" for the
	// first. A page that is no ancestor of the current one is from a history that has since been edited.
	Parent  string         `json:"parent,omitempty"`
	Entries []CatalogEntry `json:"entries"`
}

// Encode returns the page as a note for the archive.
func (p CatalogPage) Encode() (ref, text string) {
	data, _ := json.Marshal(p) // Strings and integers always encode.
	return Catalog.Ref(string(data)), string(data)
}

// DecodePage reads a page.
func DecodePage(text string) (p CatalogPage, err error) {
	err = json.Unmarshal([]byte(text), &p)
	return p, err
}
