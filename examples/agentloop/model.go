package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/winnow/winnow"
)

// action is one reply of the script: a remark, and a tool to call.
type action struct {
	remark, tool string
	args         arguments
}

func read(remark, path string) action   { return action{remark, "read_file", arguments{Path: path}} }
func grep(remark, search string) action { return action{remark, "grep", arguments{Search: search}} }
func edit(remark, path, from, to string) action {
	return action{remark, "edit_file", arguments{Path: path, Old: from, New: to}}
}

var script = []action{
	read("", "BUG.md"),
	read("I'll follow the total from the invoice down.", "invoice.go"),
	read("", "cart.go"),
	read("", "catalog.go"),
	read("", "coupon.go"),
	read("", "money.go"),
	read("The arithmetic is sound, which leaves the tax.", "tax.go"),
	edit("Tax is rounded for each line. It should be rounded once, on the sum.",
		"tax.go", "due.Tax += line.Net().Pct(due.Rate)", "due.Tax = due.Base.Pct(due.Rate)"),
	read("", "shop_test.go"),
	read("Checkout also reserves stock, which a new test has to allow for.", "stock.go"),
	grep("Now the rename.", "Pct"),
	read("", "refund.go"),
	edit("", "refund.go", "Pct", "Percent"),
	read("", "money.go"),
	edit("", "money.go", "Pct", "Percent"),
	read("", "coupon.go"),
	edit("", "coupon.go", "Pct", "Percent"),
	read("", "tax.go"),
	edit("", "tax.go", "Pct", "Percent"),
	read("", "shop_test.go"),
	edit("The invoice from the report makes a good test.", "shop_test.go", "func TestCheckoutNeedsTheGoods", `func TestTaxIsRoundedOnce(t *testing.T) {
	cart, stock := order(t, map[string]int{"PEN-BLUE": 3, "PAD-A5": 5, "INK-BLACK": 1})
	wantTotal(t, cart, stock, "32.97")
}

func TestCheckoutNeedsTheGoods`),
	{"I'll check that total against the report's own words.", winnow.RecallTool().Name, arguments{Search: recalled}},
}

// recalled is in the first file that the agent reads, which is long gone when it looks for it.
const recalled = "the accounts expect"

// scriptedModel stands where a call to a provider would.
type scriptedModel struct{ next int }

// reply follows the script. Its last answer quotes what the recall tool found.
func (m *scriptedModel) reply(request []winnow.Message) (text string, calls []winnow.Part) {
	if m.next < len(script) {
		a := script[m.next]
		m.next++
		args, _ := json.Marshal(a.args) // strings always encode
		return a.remark, []winnow.Part{winnow.Call(fmt.Sprint("call_", m.next), a.tool, string(args))}
	}
	text = "Tax is now rounded once for each rate, with a test, and Pct is Percent."
	for line := range strings.Lines(request[len(request)-1].Parts[0].Text) {
		if at := strings.Index(line, "Invoice INV"); at >= 0 {
			return text + "\nRecalled from BUG.md: " + strings.TrimSpace(line[at:]), nil
		}
	}
	return text, nil
}
