// Command genkit runs a Genkit agent inside a context window that Winnow keeps. The agent reads files
// under the current folder, and sends them to the provider.
//
//	OPENAI_API_KEY=... go run . -model gpt-5 "Explain this code."
//
// It is a module of its own because Genkit v1.4.0 does not compile with the release of
// invopop/jsonschema that Anthropic's SDK needs.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/genkit"
	"github.com/firebase/genkit/go/plugins/compat_oai/openai"
	"github.com/openai/openai-go/option"

	"github.com/winnow/winnow/transport"
)

const (
	system = "You explain source code. Read what you need, then answer."
	// maxTurns replaces Genkit's default, which ends a loop after five rounds of tool calls.
	maxTurns = 1000
)

type agent struct {
	url, key, model string
	client          *http.Client
	readFile        func(path string) string
}

type toolInput struct {
	Path string `json:"path"`
}

func (a agent) run(ctx context.Context, task string, more ...ai.GenerateOption) (string, error) {
	g := genkit.Init(ctx, genkit.WithPlugins(&openai.OpenAI{APIKey: a.key, Opts: []option.RequestOption{
		option.WithHTTPClient(a.client), // Winnow
		option.WithBaseURL(a.url),
	}}))
	read := genkit.DefineTool(g, "read_file", "Returns the text of a file.",
		func(_ *ai.ToolContext, input toolInput) (string, error) { return a.readFile(input.Path), nil })
	return genkit.GenerateText(ctx, g, append(more, ai.WithModelName("openai/"+a.model), ai.WithSystem(system),
		ai.WithMessages(ai.NewUserTextMessage(task)), ai.WithTools(read), ai.WithMaxTurns(maxTurns))...)
}

func main() {
	a := agent{key: os.Getenv("OPENAI_API_KEY")}
	window := flag.Int("window", 128_000, "the model's context window, in tokens")
	flag.StringVar(&a.model, "model", "", "the model's name")
	flag.StringVar(&a.url, "url", "https://api.openai.com/v1", "the API's address")
	flag.Parse()
	log.SetFlags(0)
	if a.key == "" || a.model == "" || flag.NArg() != 1 {
		log.Fatal("usage: OPENAI_API_KEY=KEY genkit -model MODEL [flags] TASK")
	}

	root, err := os.OpenRoot(".")
	if err != nil {
		log.Fatal(err)
	}
	a.readFile = func(path string) string {
		text, err := root.ReadFile(path)
		if err != nil {
			return err.Error()
		}
		return string(text)
	}
	compactor, err := transport.New(transport.Options{Window: *window})
	if err != nil {
		log.Fatal(err)
	}
	a.client = compactor.Client()
	answer, err := a.run(context.Background(), flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}
