package winnowtest_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/winnowtest"
)

// lastNine keeps the last nine messages, wherever that cuts.
type lastNine struct{}

func (lastNine) Compact(_ context.Context, req winnow.Request) (winnow.Result, error) {
	return winnow.Result{Messages: req.Messages[max(len(req.Messages)-9, 0):]}, nil
}

func ExampleCheck() {
	err := winnowtest.Check(context.Background(), lastNine{})
	if broken, ok := errors.AsType[*winnow.RuleError](err); ok {
		fmt.Println("first rule broken:", broken.Rule)
	}
	// Output: first rule broken: opening
}
