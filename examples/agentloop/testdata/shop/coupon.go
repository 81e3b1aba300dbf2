package shop

import (
	"fmt"
	"slices"
)

// Coupon takes a percentage or a fixed amount off an order.
type Coupon struct {
	Code       string
	PercentOff int
	AmountOff  Money
	// MinimumSpend is the least subtotal for which the coupon counts.
	MinimumSpend Money
}

// discountOn returns what the coupon takes off a subtotal.
func (c Coupon) discountOn(spend Money) (Money, error) {
	if spend < c.MinimumSpend {
		return 0, fmt.Errorf("coupon %s needs an order of %s", c.Code, c.MinimumSpend)
	}
	return min(spend.Pct(c.PercentOff)+c.AmountOff, spend), nil
}

// applyCoupon returns the lines with the discount shared among them. It has to
// be shared, since lines are taxed at different rates.
func applyCoupon(lines []Line, coupon *Coupon) ([]Line, error) {
	lines = slices.Clone(lines)
	if coupon == nil {
		return lines, nil
	}
	discount, err := coupon.discountOn(subtotal(lines))
	if err != nil {
		return nil, err
	}
	weights := make([]Money, len(lines))
	for i, line := range lines {
		weights[i] = line.Net()
	}
	for i, share := range discount.Split(weights) {
		lines[i].Discount = share
	}
	return lines, nil
}
