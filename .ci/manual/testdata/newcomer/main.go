// This program drives the README's two Go snippets, which the test puts beside it.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/winnow/winnow"
)

const steps = 150

// output is a few thousand tokens, so that the steps overflow the README's window twice over.
func output(step int) string {
	return strings.Repeat(fmt.Sprintf("step %d: ok  example.com/pkg 0.%ds\n", step, step), 250)
}

func main() {
	onMessages()
	onTransport()
}

func onMessages() {
	step, longest := 0, 0
	err := run(context.Background(), "Fix the tests.", func(messages []winnow.Message) []winnow.Message {
		size := 0
		for _, m := range messages {
			for _, p := range m.Parts {
				size += len(p.Text)
			}
		}
		longest = max(longest, size)
		if step++; step > steps {
			return nil
		}
		id := fmt.Sprint("call_", step)
		return []winnow.Message{winnow.Assistant("", winnow.Call(id, "bash", `{"command":"go test"}`)), winnow.ToolResult(id, output(step))}
	})
	if err != nil {
		log.Fatal(err)
	}
	if longest > steps*len(output(steps))/2 {
		log.Fatal("messages: the history was never compacted")
	}
}

func onTransport() {
	var sent int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"choices":[]}`)
	}))
	defer server.Close()
	client, err := newClient()
	if err != nil {
		log.Fatal(err)
	}
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	messages := []message{{"user", "Fix the tests."}}
	for step := range steps {
		messages = append(messages, message{"assistant", output(step)}, message{"user", "Go on."})
	}
	body, err := json.Marshal(map[string]any{"model": "gpt-5", "messages": messages})
	if err != nil {
		log.Fatal(err)
	}
	res, err := client.Post(server.URL+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	res.Body.Close()
	if sent == 0 || sent > int64(len(body))/2 {
		log.Fatalf("transport: %d of %d bytes were sent", sent, len(body))
	}
}
