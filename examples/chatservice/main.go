// Chatservice is a small chat service for many users, with Winnow's transport between it and a model.
// It needs a server that speaks OpenAI's Chat Completions, such as Ollama:
//
//	go -C examples/chatservice run . -upstream http://127.0.0.1:11434/v1 -model qwen3 -db chats.db
//
//	curl -H 'X-User: ann' -d 'Plan a trip to Ghent.' 127.0.0.1:8080/chats/trip   # a turn
//	curl -H 'X-User: ann' -d '/compact target 25' 127.0.0.1:8080/chats/trip      # the slash command
//	curl -H 'X-User: ann' 127.0.0.1:8080/chats/trip                              # the meter
//	curl -H 'X-User: ann' -X DELETE 127.0.0.1:8080/chats/trip
//	curl -H 'X-User: ann' 127.0.0.1:8080/chats                                   # her chats
//	curl -H 'X-User: ann' -X DELETE 127.0.0.1:8080/chats                         # erase them all
//
// With a postgres:// URL for -db, any number of replicas can serve the same chats.
//
// It believes the X-User header. A real service takes the user from its own sign-in.
package main

import (
	"context"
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
	flag.StringVar(&c.database, "db", "", "where chats are kept: a PostgreSQL URL, or the name of a SQLite file")
	idle := flag.Duration("expire", 0, "delete the chats that have been idle for so long, such as 720h")
	flag.Parse()
	if c.upstream == "" || c.model == "" || c.database == "" {
		log.Fatal("-upstream, -model and -db are required")
	}

	s, err := newService(context.Background(), c)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for ; *idle > 0; time.Sleep(min(*idle, time.Hour)) {
			if err := s.expire(context.Background(), *idle); err != nil {
				log.Print(err)
			}
		}
	}()
	server := &http.Server{Addr: *listen, Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
