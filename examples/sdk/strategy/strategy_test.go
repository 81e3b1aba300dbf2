package strategy_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/examples/sdk/strategy"
	"github.com/winnow/winnow/winnowtest"
)

func TestKeepsThePromise(t *testing.T) { winnowtest.Run(t, strategy.LargestFirst{}) }

func Example() {
	conversation, err := winnow.New(4000, strategy.LargestFirst{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := conversation.Fit(context.Background(), winnow.Prompt{Messages: []winnow.Message{
		winnow.User("Why does the build fail?"),
		winnow.Assistant("", winnow.Call("1", "list", "{}")), winnow.ToolResult("1", "main.go"),
		winnow.Assistant("", winnow.Call("2", "build", "{}")), winnow.ToolResult("2", strings.Repeat("compiling\n", 1500)),
		winnow.Assistant("", winnow.Call("3", "vet", "{}")), winnow.ToolResult("3", "undefined: x"),
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, removal := range result.Report.Removed {
		fmt.Println("cut the output of", removal.Tool)
	}
	// Output: cut the output of build
}
