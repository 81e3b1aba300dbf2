// Autorecall shows a detail coming back by itself, long after compaction has removed it.
//
// The chat is made up, so it needs no key and no network. It is played twice, without automatic
// recall and with it, and each time ends in the same question.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

const (
	window   = 3000 // tokens
	detail   = "The Ghent depot weighed your parcel at 31.4 kilos, which is over the courier's limit."
	question = "What did the depot say that my parcel weighs?"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "Early in a long chat, the agent says: %s\nAt its end, the user asks: %s\n", detail, question)
	for _, recall := range []*winnow.AutoRecall{nil, {}} {
		res, err := play(ctx, &winnow.Options{AutoRecall: recall})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\nAutomatic recall: %t. The request holds the detail: %t. Its last message is:\n\n%s\n",
			recall != nil, strings.Contains(textOf(res.Messages...), detail), textOf(res.Messages[len(res.Messages)-1]))
	}
	return nil
}

// play fits each request of the chat, and returns the last.
func play(ctx context.Context, opts *winnow.Options) (winnow.Result, error) {
	conv, err := winnow.New(window, strategies.Staged{}, opts)
	if err != nil {
		return winnow.Result{}, err
	}
	history := []winnow.Message{
		winnow.System("You help the customers of a shop."),
		winnow.User("I have some questions about my orders."), winnow.Assistant("Go ahead."),
		winnow.User("Why is order 100 late?"), winnow.Assistant(detail),
	}
	for order := 101; order < 250; order++ {
		history = append(history, winnow.User(fmt.Sprintf("And order %d?", order)))
		if _, err := conv.Fit(ctx, winnow.Prompt{Messages: history}); err != nil {
			return winnow.Result{}, err
		}
		history = append(history, winnow.Assistant(fmt.Sprintf("Order %d is on time. It should reach you in %d days, and is fully paid for.", order, 2+order%5)))
	}
	return conv.Fit(ctx, winnow.Prompt{Messages: append(history, winnow.User(question))})
}

func textOf(messages ...winnow.Message) string {
	var texts []string
	for _, m := range messages {
		for _, p := range m.Parts {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}
