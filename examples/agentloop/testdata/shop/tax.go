package shop

// TaxClass says at which rate a product is taxed.
type TaxClass string

// The tax classes. Books and maps have the reduced rate, and stamps are exempt.
const (
	Standard TaxClass = "standard"
	Reduced  TaxClass = "reduced"
	Exempt   TaxClass = "exempt"
)

// taxRates are in percent.
var taxRates = map[TaxClass]int{Standard: 19, Reduced: 7, Exempt: 0}

// TaxLine is the tax at one rate, as an invoice has to show it.
type TaxLine struct {
	Rate int
	Base Money
	Tax  Money
}

// taxLines returns the tax on the lines, highest rate first.
func taxLines(lines []Line) []TaxLine {
	var taxes []TaxLine
	for _, class := range []TaxClass{Standard, Reduced, Exempt} {
		due := TaxLine{Rate: taxRates[class]}
		for _, line := range lines {
			if line.TaxClass == class {
				due.Base += line.Net()
				due.Tax += line.Net().Pct(due.Rate)
			}
		}
		if due.Base != 0 {
			taxes = append(taxes, due)
		}
	}
	return taxes
}
