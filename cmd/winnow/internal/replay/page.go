package replay

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

// This file writes a replay's report as one HTML page that needs no other file
// and no network.

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string

	// The script is these files joined, each of which uses those before it.
	//go:embed dom.js
	domScript string
	//go:embed charts.js
	chartsScript string
	//go:embed change.js
	changeScript string
	//go:embed page.js
	pageScript string
)

// data is all that the page's script knows. The script puts text on the page only
// as text nodes, so none of it can become markup.
type data struct {
	Report
	// Overall sums up the whole report, and Summaries each of its transcripts.
	Overall   Verdict   `json:"overall"`
	Summaries []Verdict `json:"summaries"`
	// Labels are the transcripts' names as the picker shows them.
	Labels []string  `json:"labels"`
	Kinds  []Content `json:"kinds"`
}

// WritePage writes the page. The report must have at least one transcript, and each
// must have been compared with [Watch.Changes].
func WritePage(w io.Writer, report Report) error {
	t, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	d := data{Report: report, Overall: Judge(report)}
	var names []string
	for _, c := range report.Transcripts {
		alone := Report{ReadPrice: report.ReadPrice, WritePrice: report.WritePrice}
		alone.Add(c)
		d.Summaries, names = append(d.Summaries, Judge(alone)), append(names, c.Name)
	}
	d.Labels = labels(names)
	for kind := range len(Tally{}) {
		d.Kinds = append(d.Kinds, Content(kind))
	}
	title := d.Overall.About
	if len(names) == 1 {
		title = d.Labels[0]
	}
	// The page's security policy lets this one script run, by its hash. A browser
	// hashes it with plain line ends, which a checkout on Windows may not have.
	script := strings.ReplaceAll(domScript+chartsScript+changeScript+pageScript, "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	return t.Execute(w, struct {
		Title      string
		Data       data
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{title, d, template.CSS(style), template.JS(script), base64.StdEncoding.EncodeToString(sum[:])})
}
