package sqlstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	_ "modernc.org/sqlite"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/sqlstore"
	"github.com/winnow/winnow/strategies"
)

// For PostgreSQL, import github.com/jackc/pgx/v5/stdlib and call sql.Open("pgx", url).
func Example() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	shared, err := sqlstore.New(ctx, db)
	if err != nil {
		log.Fatal(err)
	}

	conv, err := winnow.New(200_000, strategies.Staged{}, &winnow.Options{ID: "ticket-42", Store: shared})
	if err != nil {
		log.Fatal(err)
	}
	defer conv.Close()
	fmt.Println(conv.Pin(ctx, "The customer writes in Dutch."))
	fmt.Println(shared.List(ctx, "ticket-"))

	// Now and then, delete what nobody has used for a month.
	fmt.Println(shared.Expire(ctx, 30*24*time.Hour))
	// Output:
	// <nil>
	// [ticket-42] <nil>
	// 0 <nil>
}
