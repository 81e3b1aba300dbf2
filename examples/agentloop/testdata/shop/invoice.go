package shop

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// ErrEmptyCart says that there is nothing to invoice.
var ErrEmptyCart = errors.New("the cart is empty")

// Invoice is a finished order. It never changes once it is issued.
type Invoice struct {
	Number   string
	IssuedAt time.Time
	Lines    []Line
	Taxes    []TaxLine
}

// Checkout takes the cart's goods out of stock and issues the invoice.
func Checkout(cart *Cart, stock *Stock, number string, now time.Time) (*Invoice, error) {
	if len(cart.Lines) == 0 {
		return nil, ErrEmptyCart
	}
	lines, err := applyCoupon(cart.Lines, cart.Coupon)
	if err != nil {
		return nil, err
	}
	if err := stock.Reserve(lines); err != nil {
		return nil, fmt.Errorf("invoice %s: %w", number, err)
	}
	return &Invoice{Number: number, IssuedAt: now, Lines: lines, Taxes: taxLines(lines)}, nil
}

// Total returns what the customer pays.
func (inv *Invoice) Total() Money {
	total := subtotal(inv.Lines)
	for _, due := range inv.Taxes {
		total += due.Tax
	}
	return total
}

// WriteText writes the invoice for a receipt printer.
func (inv *Invoice) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Invoice %s, %s\n\n", inv.Number, inv.IssuedAt.Format(time.DateOnly))
	for _, line := range inv.Lines {
		fmt.Fprintf(table, "%s\t%d x %s\t%s\n", line.Name, line.Quantity, line.UnitPrice, line.Net())
	}
	for _, due := range inv.Taxes {
		fmt.Fprintf(table, "Tax\t%d%% of %s\t%s\n", due.Rate, due.Base, due.Tax)
	}
	fmt.Fprintf(table, "Total\t\t%s\n", inv.Total())
	return table.Flush()
}
