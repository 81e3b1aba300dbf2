package summarize_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/summarize"
)

func ExampleClient_Summarize() {
	// This stands in for a local server, such as Ollama at http://localhost:11434.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"content":"<think>Short.</think>Done: the tests pass."}}]}`)
	}))
	defer server.Close()

	model := summarize.Client{Provider: winnow.OpenAIChat, Model: "qwen3:8b", BaseURL: server.URL}
	summary, err := model.Summarize(context.Background(), winnow.SummaryRequest{
		System: "Write handover notes.", User: "$ go test\nok", MaxTokens: 200,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Text)
	// Output: Done: the tests pass.
}
