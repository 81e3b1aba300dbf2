package winnowtest

import (
	"context"
	"errors"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testkit/gen"
)

// CheckWith is Check on the kinds of history that have a trait, which is quicker.
func CheckWith(ctx context.Context, strategy winnow.Compactor, trait gen.Traits) error {
	var failures []error
	for _, h := range histories {
		if h.traits&trait != 0 {
			failures = append(failures, h.check(ctx, strategy)...)
		}
	}
	return errors.Join(failures...)
}
