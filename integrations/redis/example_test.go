package redis_test

import (
	"context"
	"fmt"
	"log"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/redis"
	"github.com/winnow/winnow/strategies"
)

// Whichever replica gets a turn opens the conversation by its id. The example
// needs a server, so it is compiled but not run.
func Example() {
	client := goredis.NewClient(&goredis.Options{Addr: "localhost:6379", ContextTimeoutEnabled: true})
	defer client.Close()
	shared := redis.New(client, &redis.Options{TTL: 7 * 24 * time.Hour})

	conv, err := winnow.New(200_000, strategies.Staged{}, &winnow.Options{ID: "ticket-42", Store: shared})
	if err != nil {
		log.Fatal(err)
	}
	defer conv.Close()
	res, err := conv.Fit(context.Background(), winnow.Prompt{Messages: []winnow.Message{winnow.User("Hello")}})
	fmt.Println(res.Report.Decision, err)
}
