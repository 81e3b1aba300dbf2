package testkit

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
)

// This file starts real model servers on loopback, for tests. Each serves a tiny model that
// is made on the spot and gives the same reply to anything, so nothing is downloaded. Everything
// else is real: how the server parses a request, renders and counts the prompt, reports usage,
// and treats a prompt that is too long.
//
// A test is skipped if its server's program is not on the PATH, unless WINNOW_SERVERS is set. The
// script .ci/servers installs both programs, and sets that variable.

const (
	// Model is the name of the model that is served.
	Model = "tiny"
	// Window is the context window that a server gives it by default, in tokens.
	Window = 4096
)

// Server is a running server. It answers one request at a time, and stops when its test ends.
type Server struct {
	URL string
	// Formats are the APIs that it serves.
	Formats []winnow.Provider
	// Prompt returns the text that the server made of the latest request, for the model to read.
	Prompt func(t testing.TB) string
}

// Transport returns a transport that uses each connection once. llama.cpp sometimes closes a
// connection that it has streamed a reply on, just as the next request is sent.
func Transport() http.RoundTripper { return &http.Transport{DisableKeepAlives: true} }

// Llama starts llama.cpp's server.
func Llama(t *testing.T, behaviour Behaviour) Server {
	p := prepare(t, "llama-server", behaviour)
	host, port, _ := net.SplitHostPort(p.address)
	p.env = append(p.env, "LLAMA_SERVER_SLOTS_DEBUG=1") // This makes /slots show the prompt.
	p.serve(t, "/health", "--model", p.model(), "--host", host, "--port", port, "--offline", "--no-ui", "--jinja",
		"--ctx-size", strconv.Itoa(Window), "--parallel", "1", "--threads", "1", "--no-warmup", "--cache-ram", "0")
	return Server{
		URL: p.url(), Formats: []winnow.Provider{winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic},
		Prompt: func(t testing.TB) string {
			resp, err := (&http.Client{Transport: Transport()}).Get(p.url() + "/slots")
			require.NoError(t, err)
			defer resp.Body.Close()
			var slots [1]struct{ Prompt string }
			require.NoError(t, json.NewDecoder(resp.Body).Decode(&slots))
			return slots[0].Prompt
		},
	}
}

//go:embed template.gotmpl
var goTemplate string

// Ollama starts Ollama, with a home and a store of models of its own.
func Ollama(t *testing.T, behaviour Behaviour) Server {
	p := prepare(t, "ollama", behaviour)
	p.env = append(p.env, "OLLAMA_HOST="+p.address, "OLLAMA_NO_CLOUD=1", "OLLAMA_MODELS="+filepath.Join(p.home, "models"),
		"OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(Window), "OLLAMA_DEBUG=2") // At this level it logs each prompt.
	p.serve(t, "/", "serve")

	modelfile := filepath.Join(p.home, "Modelfile")
	recipe := fmt.Sprintf("FROM %s\nPARAMETER num_thread 1\nPARAMETER repeat_penalty 1\nTEMPLATE \"\"\"%s\"\"\"\n", p.model(), goTemplate)
	require.NoError(t, os.WriteFile(modelfile, []byte(recipe), 0o600))
	output, err := p.command(t.Context(), "create", Model, "--file", modelfile).CombinedOutput()
	require.NoError(t, err, "%s", output)

	read := 0 // This many bytes of the log have been searched.
	return Server{
		URL: p.url(), Formats: []winnow.Provider{winnow.Ollama, winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic},
		Prompt: func(t testing.TB) string {
			const marker = `msg="completion request" prompt=`
			log := p.logFrom(t, read)
			read += len(log)
			at := strings.LastIndex(log, marker)
			require.GreaterOrEqual(t, at, 0, "Ollama has logged no new prompt")
			line, _, _ := strings.Cut(log[at+len(marker):], "\n")
			prompt, err := strconv.Unquote(line)
			require.NoError(t, err)
			return prompt
		},
	}
}
