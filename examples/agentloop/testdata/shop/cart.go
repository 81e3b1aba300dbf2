package shop

import (
	"fmt"
	"slices"
)

// maxQuantity stops a slip of the keyboard from emptying the warehouse.
const maxQuantity = 999

// Line is one product in a cart or on an invoice.
type Line struct {
	Product
	Quantity int
	// Discount is this line's share of the order's discount.
	Discount Money
}

// Net returns what the line costs before tax.
func (l Line) Net() Money {
	return l.UnitPrice*Money(l.Quantity) - l.Discount
}

// Cart is an order that is still being put together.
type Cart struct {
	Catalog Catalog
	Lines   []Line
	Coupon  *Coupon
}

// Add puts more of a product in the cart.
func (c *Cart) Add(sku string, quantity int) error {
	product, err := c.Catalog.Find(sku)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(c.Lines, func(l Line) bool { return l.SKU == sku })
	if at >= 0 {
		quantity += c.Lines[at].Quantity
	}
	if quantity < 1 || quantity > maxQuantity {
		return fmt.Errorf("cannot order %d of %s", quantity, sku)
	}
	if at >= 0 {
		c.Lines[at].Quantity = quantity
		return nil
	}
	c.Lines = append(c.Lines, Line{Product: product, Quantity: quantity})
	return nil
}

// Remove takes a product out of the cart.
func (c *Cart) Remove(sku string) {
	c.Lines = slices.DeleteFunc(c.Lines, func(l Line) bool { return l.SKU == sku })
}

// subtotal returns the sum of the lines before tax.
func subtotal(lines []Line) Money {
	var sum Money
	for _, line := range lines {
		sum += line.Net()
	}
	return sum
}
