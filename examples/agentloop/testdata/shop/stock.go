package shop

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrOutOfStock says that an order asks for more than there is.
var ErrOutOfStock = errors.New("out of stock")

// Stock counts what is on the shelves. The tills share one.
type Stock struct {
	mu     sync.Mutex
	onHand map[string]int
}

// Receive adds a delivery.
func (s *Stock) Receive(sku string, quantity int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.onHand == nil {
		s.onHand = map[string]int{}
	}
	s.onHand[sku] += quantity
}

// Available returns how many of a product can be sold.
func (s *Stock) Available(sku string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.onHand[sku]
}

// Reserve takes the goods for all the lines, or for none.
func (s *Stock) Reserve(lines []Line) error {
	for _, line := range lines {
		if left := s.Available(line.SKU); left < line.Quantity {
			return fmt.Errorf("%w: %d of %s left", ErrOutOfStock, left, line.SKU)
		}
	}
	for _, line := range lines {
		s.Receive(line.SKU, -line.Quantity)
	}
	return nil
}

// RunningLow lists the products of which fewer than a threshold are left.
func (s *Stock) RunningLow(threshold int) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var low []string
	for sku, left := range s.onHand {
		if left < threshold {
			low = append(low, sku)
		}
	}
	slices.Sort(low)
	return low
}
