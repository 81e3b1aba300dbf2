package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

// A conversation that is opened again with the same id and folder goes on where it was.
func ExampleFolder() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "conversations")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	folder, err := store.NewFolder(dir)
	if err != nil {
		log.Fatal(err)
	}
	start := func() *winnow.Conversation {
		conv, err := winnow.New(200_000, strategies.Staged{}, &winnow.Options{ID: "ticket-42", Store: folder})
		if err != nil {
			log.Fatal(err)
		}
		return conv
	}

	conv := start()
	conv.Command(ctx, "off")
	conv.Close()

	conv = start() // as after a restart
	defer conv.Close()
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: []winnow.Message{winnow.User("Hello")}})
	fmt.Println(res.Report.Decision, err)

	// Now and then, delete what nobody has used for a month.
	fmt.Println(folder.Expire(ctx, 30*24*time.Hour))
	// Output:
	// off <nil>
	// 0 <nil>
}

// Conversations that share a Memory share its bound.
func ExampleMemory() {
	ctx := context.Background()
	memory := store.NewMemory(256 << 20)

	conv, err := winnow.New(200_000, strategies.Staged{}, &winnow.Options{ID: "ticket-42", Store: memory})
	if err != nil {
		log.Fatal(err)
	}
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: []winnow.Message{winnow.User("Hello")}})
	fmt.Println(res.Report.Decision, err)

	conv.Close()
	fmt.Println(memory.Delete(ctx, "ticket-42")) // A state is never evicted, so it must be deleted.
	// Output:
	// wait <nil>
	// <nil>
}
