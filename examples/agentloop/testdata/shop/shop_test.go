package shop

import (
	"errors"
	"strings"
	"testing"
	"time"
)

const catalogCSV = `sku,name,price,tax
PEN-BLUE,Blue ballpoint,1.15,standard
PAD-A5,A5 notepad,2.25,standard
INK-BLACK,Black ink,13.01,standard
MAP-CITY,City map,8.00,reduced
`

var openingDay = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// order returns a cart with the given goods, and a stock with ten of each.
func order(t *testing.T, quantities map[string]int) (*Cart, *Stock) {
	t.Helper()
	catalog, err := LoadCatalog(strings.NewReader(catalogCSV))
	if err != nil {
		t.Fatal(err)
	}
	cart, stock := &Cart{Catalog: catalog}, &Stock{}
	for sku, quantity := range quantities {
		stock.Receive(sku, 10)
		if err := cart.Add(sku, quantity); err != nil {
			t.Fatal(err)
		}
	}
	return cart, stock
}

func wantTotal(t *testing.T, cart *Cart, stock *Stock, want string) {
	t.Helper()
	inv, err := Checkout(cart, stock, "INV-1", openingDay)
	if err != nil {
		t.Fatal(err)
	}
	if got := inv.Total().String(); got != want {
		t.Errorf("total is %s, want %s", got, want)
	}
}

func TestEachRateIsCharged(t *testing.T) {
	cart, stock := order(t, map[string]int{"PAD-A5": 4, "MAP-CITY": 1})
	wantTotal(t, cart, stock, "19.27")
}

func TestCouponComesOffBeforeTax(t *testing.T) {
	cart, stock := order(t, map[string]int{"MAP-CITY": 5})
	cart.Coupon = &Coupon{Code: "SPRING", PercentOff: 25}
	wantTotal(t, cart, stock, "32.10")
}

func TestCheckoutNeedsTheGoods(t *testing.T) {
	cart, stock := order(t, map[string]int{"PEN-BLUE": 11})
	if _, err := Checkout(cart, stock, "INV-1", openingDay); !errors.Is(err, ErrOutOfStock) {
		t.Errorf("error is %v, want %v", err, ErrOutOfStock)
	}
}
