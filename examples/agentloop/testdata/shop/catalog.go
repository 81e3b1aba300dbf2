package shop

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
)

// ErrUnknownSKU says that the catalog has no such product.
var ErrUnknownSKU = errors.New("unknown product")

// Product is something for sale. Its price is before tax.
type Product struct {
	SKU       string
	Name      string
	UnitPrice Money
	TaxClass  TaxClass
}

// Catalog holds products by their SKU.
type Catalog map[string]Product

// LoadCatalog reads rows of SKU, name, price and tax class, after a header.
func LoadCatalog(r io.Reader) (Catalog, error) {
	reader := csv.NewReader(r)
	reader.FieldsPerRecord = 4
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	catalog := Catalog{}
	for i := 1; i < len(rows); i++ {
		product, err := parseProduct(rows[i])
		if err != nil {
			return nil, fmt.Errorf("catalog row %d: %w", i+1, err)
		}
		if _, listed := catalog[product.SKU]; listed {
			return nil, fmt.Errorf("catalog row %d: %s is listed twice", i+1, product.SKU)
		}
		catalog[product.SKU] = product
	}
	return catalog, nil
}

func parseProduct(row []string) (Product, error) {
	price, err := ParseMoney(row[2])
	if err != nil {
		return Product{}, err
	}
	class := TaxClass(row[3])
	if _, known := taxRates[class]; !known {
		return Product{}, fmt.Errorf("no rate for tax class %q", class)
	}
	return Product{SKU: row[0], Name: row[1], UnitPrice: price, TaxClass: class}, nil
}

// Find returns the product with a SKU.
func (c Catalog) Find(sku string) (Product, error) {
	product, ok := c[sku]
	if !ok {
		return Product{}, fmt.Errorf("%w: %s", ErrUnknownSKU, sku)
	}
	return product, nil
}
