// Command sdk runs one agent loop, written with each of several SDKs, inside a
// context window that Winnow keeps. The agent reads files under the current folder.
//
//	API_KEY=... go run . -sdk anthropic -model claude-opus-5-5 "Explain this code."
//
// This file sets Winnow up. Each of the others is an ordinary loop that keeps its whole
// history. Only one line in it has to do with compaction, and that line is marked.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/cloudwego/eino/adk"

	"github.com/winnow/winnow/integrations/bedrock"
	"github.com/winnow/winnow/integrations/eino"
	"github.com/winnow/winnow/transport"
)

const (
	system          = "You explain source code. Read what you need, then answer."
	toolName        = "read_file"
	toolDescription = "Returns the text of a file."
	maxOutput       = 2000 // tokens
)

// toolInput and toolSchema describe the tool's arguments.
type toolInput struct {
	Path string `json:"path"`
}

var (
	toolProperties = map[string]any{"path": map[string]any{"type": "string"}}
	toolSchema     = map[string]any{"type": "object", "properties": toolProperties, "required": []string{"path"}}
)

// job is what a loop needs.
type job struct {
	url, key, model, task string
	stream                bool
	window                int
	aws                   aws.Config
	readFile              func(path string) string

	// Each loop takes Winnow in one of these forms.
	client     *http.Client
	middleware []option.Middleware
	awsOptions []func(*bedrockruntime.Options)
	handlers   []adk.ChatModelAgentMiddleware
}

// example is a loop, which returns the model's answer, and its provider's address.
type example struct {
	loop func(context.Context, job) (string, error)
	url  string
}

var examples = map[string]example{
	"openai-chat":       {openAIChat, "https://api.openai.com/v1"},
	"openai-responses":  {openAIResponses, "https://api.openai.com/v1"},
	"anthropic":         {anthropicMessages, "https://api.anthropic.com"},
	"gemini":            {geminiContents, "https://generativelanguage.googleapis.com"},
	"ollama":            {ollamaChat, "http://localhost:11434"},
	"bedrock":           {bedrockConverse, ""}, // The address depends on the region.
	"anthropic-bedrock": {anthropicOnBedrock, ""},
	"fantasy":           {fantasyAgent, "https://api.anthropic.com"},
	"eino":              {einoAgent, "https://api.openai.com/v1"},
}

// run does the job inside a window of so many tokens.
func (e example) run(ctx context.Context, window int, j job) (string, error) {
	compactor, err := transport.New(transport.Options{
		Window: window,
		// The model can ask for what was removed. A loop need only give that call some result, such as an error.
		OfferRecall: new(true),
	})
	if err != nil {
		return "", err
	}
	defer compactor.Close()
	j.window, j.client = window, compactor.Client()
	j.middleware = append(j.middleware, compactor.Middleware)
	j.awsOptions = append(j.awsOptions, bedrock.Compact(compactor))

	middleware, err := eino.New(eino.Options{Window: window, Reserve: maxOutput, Model: j.model, Recall: true})
	if err != nil {
		return "", err
	}
	j.handlers = append(j.handlers, middleware)

	return e.loop(ctx, j)
}

// readFile reads nothing outside the current folder. The model is told of a failure.
func readFile(path string) string {
	root, err := os.OpenRoot(".")
	if err != nil {
		return err.Error()
	}
	defer root.Close()
	text, err := root.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func main() {
	j := job{key: os.Getenv("API_KEY"), readFile: readFile}
	name := flag.String("sdk", "", "one of "+strings.Join(slices.Sorted(maps.Keys(examples)), ", "))
	window := flag.Int("window", 128_000, "the model's context window, in tokens")
	flag.StringVar(&j.model, "model", "", "the model's name")
	flag.StringVar(&j.url, "url", "", "the API's address, if not the provider's own")
	flag.BoolVar(&j.stream, "stream", false, "stream the replies")
	flag.Parse()

	log.SetFlags(0)
	e, ok := examples[*name]
	if !ok || j.model == "" || flag.NArg() != 1 {
		log.Fatal("usage: sdk -sdk NAME -model MODEL [flags] TASK (-h lists the names and flags)")
	}
	if j.task = flag.Arg(0); j.url == "" {
		j.url = e.url
	}
	if strings.HasSuffix(*name, "bedrock") {
		var err error
		if j.aws, err = config.LoadDefaultConfig(context.Background(), config.WithBaseEndpoint(j.url)); err != nil {
			log.Fatal(err)
		}
	}
	answer, err := e.run(context.Background(), *window, j)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}
