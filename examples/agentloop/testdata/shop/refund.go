package shop

import (
	"fmt"
	"slices"
	"time"
)

const (
	// returnPeriod is how long after the invoice goods can come back.
	returnPeriod = 30 * 24 * time.Hour
	// restockingPercent is kept back for goods that were opened.
	restockingPercent = 10
)

// Return is a customer's request to give goods back.
type Return struct {
	SKU      string
	Quantity int
	Opened   bool
}

// Refund puts returned goods back in stock and says what to pay out, with tax.
func Refund(inv *Invoice, stock *Stock, ret Return, now time.Time) (Money, error) {
	if now.Sub(inv.IssuedAt) > returnPeriod {
		return 0, fmt.Errorf("invoice %s is too old for a return", inv.Number)
	}
	at := slices.IndexFunc(inv.Lines, func(l Line) bool { return l.SKU == ret.SKU })
	if at < 0 || ret.Quantity < 1 || ret.Quantity > inv.Lines[at].Quantity {
		return 0, fmt.Errorf("invoice %s does not have %d of %s", inv.Number, ret.Quantity, ret.SKU)
	}
	line := inv.Lines[at]
	net := line.Net() * Money(ret.Quantity) / Money(line.Quantity)
	if ret.Opened {
		net -= net.Pct(restockingPercent)
	}
	stock.Receive(ret.SKU, ret.Quantity)
	return net + net.Pct(taxRates[line.TaxClass]), nil
}
