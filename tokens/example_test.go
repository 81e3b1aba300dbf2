package tokens_test

import (
	"fmt"
	"strings"

	"github.com/winnow/winnow/tokens"
)

func ExampleO200k() {
	fmt.Println(tokens.O200k().Count("How many tokens is this?"))
	// Output: 6
}

func ExampleEstimate() {
	text := "An estimate needs no vocabulary, and is close enough for a progress bar."
	fmt.Println(tokens.Estimate().Count(text), tokens.O200k().Count(text))
	// Output: 14 15
}

func ExampleNamed() {
	counter, err := tokens.Named("cl100k_base")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(counter.Count("hello world"))
	// Output: 2
}

func ExampleCounterFunc() {
	var words tokens.Counter = tokens.CounterFunc(func(text string) int {
		return len(strings.Fields(text))
	})
	fmt.Println(words.Count("one token a word"))
	// Output: 4
}
