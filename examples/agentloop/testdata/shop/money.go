// Package shop prices orders and writes invoices for a small stationer.
package shop

import (
	"fmt"
	"strconv"
	"strings"
)

// Money is an amount in cents. No price is ever a float.
type Money int64

// ParseMoney reads an amount such as "12.50", "3" or "-0.99".
func ParseMoney(text string) (Money, error) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	if len(fraction) > 2 {
		return 0, fmt.Errorf("amount %q has fractions of a cent", text)
	}
	cents, err := strconv.ParseInt(whole+(fraction + "00")[:2], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("amount %q is not a number", text)
	}
	return Money(cents), nil
}

func (m Money) String() string {
	if m < 0 {
		return "-" + (-m).String()
	}
	return fmt.Sprintf("%d.%02d", m/100, m%100)
}

// Pct returns a percentage of the amount, with halves rounded away from zero.
func (m Money) Pct(percent int) Money {
	if m < 0 {
		return -(-m).Pct(percent)
	}
	return (m*Money(percent) + 50) / 100
}

// Split divides the amount in proportion to the weights. The shares add up to
// the amount exactly: the cents left over go to the first ones.
func (m Money) Split(weights []Money) []Money {
	var total Money
	for _, weight := range weights {
		total += weight
	}
	shares := make([]Money, len(weights))
	if total == 0 {
		return shares
	}
	leftOver := m
	for i, weight := range weights {
		shares[i] = m * weight / total
		leftOver -= shares[i]
	}
	for i := 0; leftOver > 0; i++ {
		shares[i]++
		leftOver--
	}
	return shares
}
