// Package page writes a replay's report as one HTML page that needs no other file
// and no network.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/replay"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed charts.js
	charts string
	//go:embed page.js
	controls string
)

type rung struct {
	Stage   winnow.Stage `json:"stage"`
	Percent int          `json:"percent"`
}

// data is all that the page's script knows. It puts text on the page only as text nodes.
type data struct {
	replay.Report
	Rungs []rung           `json:"rungs"`
	Kinds []replay.Content `json:"kinds"`
}

// Write writes the page. The report must have a transcript, compared with [replay.Watch.Changes].
func Write(w io.Writer, report replay.Report) error {
	t, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	d := data{Report: report}
	for _, s := range winnow.Stages() {
		d.Rungs = append(d.Rungs, rung{s, s.Percent()})
	}
	for kind := range len(replay.Tally{}) {
		d.Kinds = append(d.Kinds, replay.Content(kind))
	}
	// The policy lets this one script run, by its hash. A browser hashes it with
	// plain line ends, which a checkout on Windows may not have.
	script := strings.ReplaceAll(charts+controls, "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	return t.Execute(w, struct {
		Data       data
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{d, template.CSS(style), template.JS(script), base64.StdEncoding.EncodeToString(sum[:])})
}
