package transport_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/winnow/winnow/transport"
)

const hello = `{"model":"gpt-4o","messages":[{"role":"user","content":"Hello"}]}`

func Example() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"usage":{"prompt_tokens":8,"completion_tokens":2}}`)
	}))
	defer provider.Close()

	t, err := transport.New(transport.Options{
		Window:  128_000,
		OnEvent: func(e transport.Event) { fmt.Println(e.Kind, e.Format, e.Model) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()

	// An SDK would be given t.Client(), and do this itself.
	resp, err := t.Client().Post(provider.URL+"/v1/chat/completions", "application/json", strings.NewReader(hello))
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	// Output: fitted openai-chat gpt-4o
}

func ExampleTransport_Fit() {
	t, err := transport.New(transport.Options{Window: 128_000})
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()
	send := func([]byte) (status int, reply []byte) { return 200, []byte(`{"usage":{"prompt_tokens":8}}`) }

	ctx := context.Background()
	call, err := t.Fit(ctx, transport.Request{Body: []byte(hello)})
	if err != nil {
		log.Fatal(err)
	}
	status, reply := send(call.Body)
	for call.Recover(ctx, status, reply) {
		status, reply = send(call.Body)
	}
	call.Observe(ctx, reply)
	fmt.Println(call.Event.Kind, call.Event.Report.Decision)
	// Output: fitted wait
}

func ExampleTransport_Conversation() {
	t, err := transport.New(transport.Options{Window: 128_000})
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()

	// Make the context once, and use it for all of the conversation's requests.
	ctx := transport.WithID(context.Background(), "ticket-42")
	if _, err := t.Fit(ctx, transport.Request{Body: []byte(hello)}); err != nil {
		log.Fatal(err)
	}
	conversation, err := t.Conversation(ctx)
	if err != nil {
		log.Fatal(err)
	}
	status, err := conversation.Status(ctx)
	fmt.Println(status.Budget.Window, err)
	// Output: 128000 <nil>
}
