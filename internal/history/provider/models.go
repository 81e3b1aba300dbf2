package provider

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/winnow/winnow/llm"
)

//go:generate go run models_generate.go https://models.dev/api.json

// models is searched as it stands, so it costs no memory and nothing at start-up.
//
//go:embed models.txt
var models string

// Model is what is known of a model. Its limits are in tokens.
type Model struct {
	// Window bounds the prompt and the reply together, and Input bounds the prompt alone. Input is
	// never above Window.
	Window, Input int
	// Output is the most that the model can write, or 0 if that is unknown. It may equal Window,
	// so it is not a reserve.
	Output int
	// ReadPrice and WritePrice are as in [llm.Cache]. They are 0 if they are unknown.
	ReadPrice, WritePrice float64
}

// leastBorrowed is the least window that is believed of a host which is not in the table. The
// small models are the old ones, such as gpt-4, whose names local servers and Azure deployments
// lend to models of any size.
const leastBorrowed = 100_000

// ModelAt looks a model up in the built-in table. The host is the server's name without a port,
// or "" if the caller cannot tell, and then the model's maker is taken to serve it.
//
// Whoever serves open weights chooses their window, so those are known only at the hosts in the
// table. Elsewhere, only the models that no one but their makers can run are known. A gateway may
// allow them less than the maker does, which its first refusal teaches.
func ModelAt(format llm.Provider, host, name string) (Model, bool) {
	if len(name) > maxName || strings.ContainsAny(name, " \n") {
		return Model{}, false
	}
	host, name = strings.ToLower(host), strings.ToLower(name)
	if m, ok := modelIn(rowsAt(host), name); ok && (host != "" || format != llm.Ollama) {
		return m, true
	}
	if format == llm.Ollama {
		return Model{}, false // Whatever the name, the window is a setting of the server's.
	}
	if strings.HasSuffix(host, ".amazonaws.com") {
		host = ""
	}
	name = name[strings.LastIndexByte(name, '/')+1:] // This drops a gateway's prefix, or that of an ARN.
	m, ok := modelIn(rowsAt(""), name)
	if !ok {
		m, ok = modelIn(rowsAt(""), makersName(name))
	}
	closed := IsHosted(name) || strings.HasPrefix(name, "grok-")
	if !ok || host != "" && (!closed || m.Window < leastBorrowed) {
		return Model{}, false
	}
	return m, true
}

// maxName is the length of Bedrock's longest ARN, in bytes.
const maxName = 2048

var (
	// cloudForm matches what Bedrock adds around a name, Vertex AI's default version, and what
	// OpenAI adds for a tuned model.
	cloudForm = regexp.MustCompile(`^(?:us|us-gov|eu|apac|jp|au|ca|global)\.|anthropic\.|-v\d(?::\d)?\b|@default$|^ft:|:[^:]*:[^:]*:[^:]*$`)
	// dated matches the date of a snapshot. OpenAI's old dates of four digits are not among them,
	// because those snapshots differ in their windows.
	dated = regexp.MustCompile(`-(?:20\d{6}|20\d\d-\d\d-\d\d|00\d|preview-\d\d-(?:20)?\d\d)$`)
)

// makersName returns a name as the model's maker spells it.
func makersName(name string) string {
	if !IsHosted(name) {
		return name
	}
	name = strings.Replace(cloudForm.ReplaceAllString(name, ""), "@", "-", 1)
	if IsClaude(name) {
		name = strings.TrimSuffix(strings.ReplaceAll(name, ".", "-"), "-latest")
	}
	return name
}

// rowsAt returns a host's rows, each of which follows a line break.
func rowsAt(host string) string { return rowsByHost()[host] }

var rowsByHost = sync.OnceValue(func() map[string]string {
	hosts := map[string]string{}
	for _, section := range strings.Split(models, "\n[")[1:] {
		host, rows, _ := strings.Cut(section, "]")
		hosts[host] = rows
	}
	return hosts
})

// modelIn finds a name among rows. Failing that, it finds the same model with no date or another.
func modelIn(rows, name string) (m Model, ok bool) {
	undated := dated.ReplaceAllString(name, "")
	for _, start := range []string{name + " ", undated + " ", undated + "-20"} {
		if at := strings.Index(rows, "\n"+start); at >= 0 {
			var found string
			row, _, _ := strings.Cut(rows[at+1:], "\n")
			_, err := fmt.Sscan(row, &found, &m.Window, &m.Input, &m.Output, &m.ReadPrice, &m.WritePrice)
			if err == nil && dated.ReplaceAllString(found, "") == undated {
				return m, true
			}
		}
	}
	return Model{}, false
}
