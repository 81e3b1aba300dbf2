// Chatservice is a small chat service for many users, with Winnow's transport between it and a model.
// It needs a server that speaks OpenAI's Chat Completions, such as Ollama:
//
//	go run ./examples/chatservice -upstream http://127.0.0.1:11434/v1 -model qwen3 -dir chats
//
//	curl -H 'X-User: ann' -d 'Plan a trip to Ghent.' 127.0.0.1:8080/chats/trip   # a turn
//	curl -H 'X-User: ann' -d '/compact target 25' 127.0.0.1:8080/chats/trip      # the slash command
//	curl -H 'X-User: ann' 127.0.0.1:8080/chats/trip                              # the meter
//	curl -H 'X-User: ann' -X DELETE 127.0.0.1:8080/chats/trip
//
// It believes the X-User header. A real service takes the user from its own sign-in.
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	c := config{key: os.Getenv("API_KEY")}
	listen := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	flag.StringVar(&c.upstream, "upstream", "", "the base URL of the model's API; its key, if any, is read from API_KEY")
	flag.StringVar(&c.model, "model", "", "the model's name")
	flag.IntVar(&c.window, "window", 32_000, "the model's context window, in tokens")
	flag.StringVar(&c.dir, "dir", "", "the folder in which chats are kept")
	flag.Parse()
	if c.upstream == "" || c.model == "" || c.dir == "" {
		log.Fatal("-upstream, -model and -dir are required")
	}

	s, err := newService(c)
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Addr: *listen, Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
