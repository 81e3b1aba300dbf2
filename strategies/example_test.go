package strategies_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

// A strategy can be used alone, with no conversation, archive or guard.
func ExampleTiered() {
	history := []winnow.Message{
		winnow.User("Why does the build fail?"),
		winnow.Assistant("", winnow.Call("1", "build", "{}")), winnow.ToolResult("1", strings.Repeat("compiling ", 900)),
		winnow.Assistant("", winnow.Call("2", "vet", "{}")), winnow.ToolResult("2", "undefined: x"),
	}
	res, err := strategies.Tiered{Keep: 1}.Compact(context.Background(), winnow.Request{
		Messages: history,
		Budget:   winnow.Budget{Window: 1000},
	})
	if err != nil {
		log.Fatal(err)
	}
	_, note, _ := strings.Cut(res.Messages[2].Parts[0].Text, "\n")
	fmt.Println("phase", res.Report.Phase, note)
	// Output: phase 1 [8800 characters removed]
}
