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

const (
	steps = 200
	// detail is buried in an early output, where only recall can reach it.
	detail = "The spare key is under pot 4127."
)

// output is a few thousand tokens, so that the steps overflow the model's window twice over.
func output(step int) string {
	half := strings.Repeat(fmt.Sprintf("step %d: ok  example.com/pkg 0.%ds\n", step, step), 125)
	if step == 3 {
		return half + detail + "\n" + half
	}
	return half + half
}

func main() {
	onMessages()
	onTransport()
}

func onMessages() {
	step, longest := 0, 0
	err := run(context.Background(), "Fix the tests.", func(messages []winnow.Message, tools []winnow.Tool) []winnow.Message {
		var text strings.Builder
		for _, m := range messages {
			for _, p := range m.Parts {
				text.WriteString(p.Text)
			}
		}
		longest = max(longest, text.Len())
		step++
		id, shown := fmt.Sprint("call_", step), strings.Contains(text.String(), detail)
		switch {
		case step <= steps:
			return []winnow.Message{winnow.Assistant("", winnow.Call(id, "bash", `{"command":"go test"}`)), winnow.ToolResult(id, output(step))}
		case step == steps+1 && !shown:
			return []winnow.Message{winnow.Assistant("", winnow.Call(id, tools[0].Name, `{"search":"spare key"}`)), winnow.ToolResult(id, "unknown tool")}
		case step == steps+1 || !shown:
			log.Fatal("messages: the detail was not removed and then recalled")
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	if longest > steps*len(output(steps))/2 {
		log.Fatal("messages: the history was never compacted")
	}
}

func onTransport() {
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The transport also asks for the model's window, with GET.
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			received <- string(body)
		}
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
	messages[len(messages)-1].Content = "Where is the spare key?"
	body, err := json.Marshal(map[string]any{"model": "gpt-5", "messages": messages})
	if err != nil {
		log.Fatal(err)
	}
	res, err := client.Post(server.URL+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	res.Body.Close()
	sent := <-received
	if len(sent) > len(body)/2 {
		log.Fatalf("transport: %d of %d bytes were sent", len(sent), len(body))
	}
	if !strings.Contains(sent, winnow.RecallTool().Description) {
		log.Fatal("transport: the recall tool was not offered")
	}
	if !strings.Contains(sent, detail) {
		log.Fatal("transport: the question lacks the detail that it needs")
	}
}
