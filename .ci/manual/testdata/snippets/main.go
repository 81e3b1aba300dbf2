// This program runs the Go blocks under docs, which the test puts beside it.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/openai/openai-go/v3"
	_ "modernc.org/sqlite"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/transport"
)

var blocks = map[string]func() error{}

// The blocks take these for granted. Each block gets a new conv and a new t.
var (
	conv *winnow.Conversation
	t    *transport.Transport

	ctx          = context.Background()
	provider     = os.Getenv("OPENAI_BASE_URL")
	address      = strings.TrimPrefix(provider, "http://")
	user, chatID = "user-1", "chat-1"
	myStore      = store.NewMemory(0)
	db           = must(sql.Open("sqlite", "chats.db"))
	prompt       = winnow.Prompt{Messages: []winnow.Message{winnow.User("Hello.")}}
	body         = []byte(`{"model":"gpt-5","messages":[{"role":"user","content":"Hello."}]}`)
	params       = openai.ChatCompletionNewParams{Model: "gpt-5", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello.")}}
	cfg          = aws.Config{Region: "us-east-1", BaseEndpoint: &provider, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", "")}
)

func userOf(context.Context) string { return user }

func send([]winnow.Message) (int, []byte) {
	return http.StatusOK, []byte(`{"usage":{"prompt_tokens":9,"completion_tokens":1}}`)
}

func post(body []byte) (int, []byte) {
	res := must(http.Post(provider+"/chat/completions", "application/json", bytes.NewReader(body)))
	defer res.Body.Close()
	return res.StatusCode, must(io.ReadAll(res.Body))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	for place, block := range blocks {
		conv = must(winnow.New(200_000, strategies.Staged{}, nil))
		t = must(transport.New(transport.Options{Caller: func(*http.Request) string { return user }}))
		if err := block(); err != nil {
			log.Fatalf("%s: %v", place, err)
		}
	}
	fmt.Printf("ran %d blocks\n", len(blocks))
}
