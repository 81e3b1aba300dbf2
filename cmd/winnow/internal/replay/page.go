package replay

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"path/filepath"
	"strings"
)

//go:embed page.html page.css *.js
var pageFiles embed.FS

// joined returns some of the page's files as one text. A browser hashes a script with plain
// line ends, which a checkout on Windows may not have.
func joined(names ...string) (text string) {
	for _, name := range names {
		file, _ := pageFiles.ReadFile(name) // The names are those of embedded files.
		text += strings.ReplaceAll(string(file), "\r\n", "\n")
	}
	return text
}

// pageData is all that the page's script knows. The script puts text on the page only
// as text nodes, so none of it can become markup.
type pageData struct {
	Report
	// Overall sums up the whole report, and Summaries each of its transcripts.
	Overall   Summary   `json:"overall"`
	Summaries []Summary `json:"summaries"`
	// Labels are the transcripts' names as the picker shows them.
	Labels []string `json:"labels"`
	Kinds  []Kind   `json:"kinds"`
}

// WritePage writes the report as one HTML page that needs no other file and no network. The report
// must have at least one transcript, and each must have been compared with [Watch.Changes].
func WritePage(w io.Writer, report Report) error {
	t, err := template.New("page").Parse(joined("page.html"))
	if err != nil {
		return err
	}
	d := pageData{Report: report, Overall: report.Summary()}
	var names []string
	for _, c := range report.Transcripts {
		alone := Report{ReadPrice: report.ReadPrice, WritePrice: report.WritePrice}
		alone.Add(c)
		d.Summaries, names = append(d.Summaries, alone.Summary()), append(names, c.Name)
	}
	d.Labels = labels(names)
	for kind := range kindCount {
		d.Kinds = append(d.Kinds, kind)
	}
	title := d.Overall.About
	if len(names) == 1 {
		title = d.Labels[0]
	}
	// The page's security policy lets this one script run, by its hash. Each file uses those before it.
	script := joined("dom.js", "charts.js", "change.js", "page.js")
	sum := sha256.Sum256([]byte(script))
	return t.Execute(w, struct {
		Title      string
		Data       pageData
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{title, d, template.CSS(joined("page.css")), template.JS(script), base64.StdEncoding.EncodeToString(sum[:])})
}

// labels shortens each path to the fewest of its last elements that tell it from
// the others. A picker is narrow, and the paths in one folder all begin alike.
func labels(paths []string) []string {
	endings, uses := make([][]string, len(paths)), map[string]int{}
	for i, path := range paths {
		elements := strings.Split(filepath.ToSlash(path), "/")
		for from := len(elements) - 1; from >= 0; from-- {
			ending := strings.Join(elements[from:], "/")
			endings[i] = append(endings[i], ending)
			uses[ending]++
		}
	}
	short := make([]string, len(paths))
	for i := range paths {
		for _, ending := range endings[i] {
			if short[i] = ending; uses[ending] == 1 {
				break
			}
		}
	}
	return short
}
