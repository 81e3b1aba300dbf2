package winnow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync/atomic"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

// testRuns returns a history in which an agent has run the tests n times, at
// about 1,000 tokens each.
func testRuns(n int) []winnow.Message {
	history := []winnow.Message{winnow.System("You are a careful engineer."), winnow.User("Make the tests pass.")}
	for i := range n {
		id := fmt.Sprint("call_", i)
		history = append(history,
			winnow.Assistant("", winnow.Call(id, "bash", `{"command":"go test ./..."}`)),
			winnow.ToolResult(id, fmt.Sprintf("run %d\n", i)+strings.Repeat("--- FAIL: TestParse\n", 200)))
	}
	return history
}

func Example() {
	ctx := context.Background()
	conv, err := winnow.New(32_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, history := range [][]winnow.Message{testRuns(3), testRuns(50)} {
		res, err := conv.Fit(ctx, winnow.Prompt{Messages: history, Reserve: 4000})
		if err != nil {
			log.Fatal(err)
		}
		// Send res.Messages to the model.
		fmt.Println(res.Report.Decision, res.Report.After <= 28_000)
	}
	// Output:
	// wait true
	// compacted true
}

func ExampleBudget_RequiredStages() {
	fmt.Println(winnow.Budget{Used: 85, Window: 100}.RequiredStages())
	// Output: [budget-reduce snip microcompact]
}

func ExampleParseTrigger() {
	for _, text := range []string{"70", "1.5M"} {
		trigger, err := winnow.ParseTrigger(text)
		fmt.Println(trigger, err)
	}
	// Output:
	// 70% <nil>
	// 1.5m <nil>
}

// A conversation with the same id and store goes on where the last left off.
func ExampleNew_resume() {
	ctx := context.Background()
	opts := &winnow.Options{ID: "ticket-42", Store: store.NewMemory(0)}
	for range 2 {
		conv, err := winnow.New(32_000, strategies.SlidingWindow{}, opts)
		if err != nil {
			log.Fatal(err)
		}
		res, err := conv.Fit(ctx, winnow.Prompt{Messages: testRuns(50)})
		fmt.Println(res.Report.Decision, len(res.Messages), err)
	}
	// Output:
	// compacted 6 <nil>
	// wait 6 <nil>
}

func ExampleConversation_Configure() {
	ctx := context.Background()
	conv, err := winnow.New(32_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	err = conv.Configure(ctx, func(p *winnow.Policy) {
		p.Mode, p.Trigger, p.Target = winnow.ModeObserve, winnow.Trigger{Percent: 50}, 20
	})
	if err != nil {
		log.Fatal(err)
	}
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: testRuns(20)})
	fmt.Println(res.Report.Decision, len(res.Messages), err)
	// Output: would-compact 42 <nil>
}

func ExampleConversation_Command() {
	ctx := context.Background()
	conv, err := winnow.New(200_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range []string{"/compact on", "/compact target 25", "/compact target 90"} {
		if args, ok := strings.CutPrefix(line, "/compact"); ok {
			fmt.Println(conv.Command(ctx, args))
		}
	}
	// Output:
	// 0% of 200k · auto · trigger 80% · target default · window as set
	// 0% of 200k · auto · trigger 80% · target 25% · window as set
	// Not done: target 90% must be below the trigger, 80%.
}

func ExampleConversation_Compact() {
	ctx := context.Background()
	model := winnow.SummarizerFunc(func(context.Context, winnow.SummaryRequest) (winnow.Summary, error) {
		// Send the request to a model here, or use package summarize.
		return winnow.Summary{Text: "Open: TestParse fails in every run."}, nil
	})
	conv, err := winnow.New(200_000, strategies.Staged{}, &winnow.Options{Summarizers: winnow.Summarizers{Main: model}})
	if err != nil {
		log.Fatal(err)
	}
	res, err := conv.Compact(ctx, winnow.Prompt{Messages: testRuns(30)}, "Keep the names of failing tests.")
	fmt.Println(res.Report.Decision, res.Report.Summarized, err)

	ledger, err := conv.Ledger(ctx)
	fmt.Println(ledger[0].Reason, ledger[0].Status, err)
	// Output:
	// compacted true <nil>
	// manual completed <nil>
}

func ExampleConversation_EndTurn() {
	ctx := context.Background()
	conv, err := winnow.New(32_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer conv.Close()

	conv.StartTurn()
	history := append(testRuns(50), winnow.Assistant("TestParse still fails. Shall I go on?"))
	report, err := conv.EndTurn(ctx, winnow.Prompt{Messages: history}, winnow.TurnEnd{})
	fmt.Println(report.Decision, err)
	// Output: started <nil>
}

func ExampleConversation_Observe() {
	ctx := context.Background()
	conv, err := winnow.New(200_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: testRuns(20)})
	if err != nil {
		log.Fatal(err)
	}
	// wire.ParseUsage reads this from the provider's reply.
	if err := conv.Observe(ctx, res, winnow.Usage{Input: 30_000}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(conv.Status(ctx))
	// Output: 15% of 200k · auto · trigger default · target default · window as set <nil>
}

func ExampleConversation_Recover() {
	ctx := context.Background()
	conv, err := winnow.New(200_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	prompt := winnow.Prompt{Messages: testRuns(50)}
	rejected, err := conv.Fit(ctx, prompt)
	if err != nil {
		log.Fatal(err)
	}
	// wire.ParseRejection reads this from the provider's error.
	res, err := conv.Recover(ctx, prompt, winnow.Rejection{Cause: winnow.TooManyTokens, Limit: 32_768})
	fmt.Println(res.Report.Window, res.Report.After < rejected.Report.After, err)
	// Output: 32768 true <nil>
}

func ExampleConversation_Pin() {
	ctx := context.Background()
	conv, err := winnow.New(32_000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := conv.Pin(ctx, "Never edit vendor/."); err != nil {
		log.Fatal(err)
	}
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: testRuns(50)})
	fmt.Println(strings.Contains(winnow.OutlineOf(res.Messages).Digest, "Never edit vendor/."), err)
	// Output: true <nil>
}

func ExampleConversation_Recall() {
	ctx := context.Background()
	conv, err := winnow.New(32_000, strategies.SlidingWindow{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	res, err := conv.Fit(ctx, winnow.Prompt{Messages: testRuns(50), Tools: []winnow.Tool{winnow.RecallTool()}})
	if err != nil {
		log.Fatal(err)
	}
	// The arguments come from the model's call of the tool.
	page, err := conv.Recall(ctx, fmt.Sprintf(`{"ref":%q,"from":1,"to":2}`, res.Report.Removed[1].Ref))
	if err != nil {
		log.Fatal(err)
	}
	_, lines, _ := strings.Cut(page, "\n") // after the header
	fmt.Print(lines)
	// Output:
	// run 0
	// --- FAIL: TestParse
}

func ExampleTooLargeError() {
	conv, err := winnow.New(8000, strategies.Staged{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	_, err = conv.Fit(context.Background(), winnow.Prompt{System: strings.Repeat("Be careful. ", 5000), Messages: testRuns(1)})
	if tooLarge, ok := errors.AsType[*winnow.TooLargeError](err); ok {
		fmt.Println(tooLarge.What, "exceed", tooLarge.Limit, tooLarge.Unit)
	}
	// Output: the system prompt and tools exceed 8000 tokens
}

// counted wraps a strategy, and counts its calls.
type counted struct {
	inner winnow.Compactor
	calls *atomic.Int64
}

func (c counted) Compact(ctx context.Context, req winnow.Request) (winnow.Result, error) {
	c.calls.Add(1)
	return c.inner.Compact(ctx, req)
}

// Threshold passes on the threshold of the strategy inside.
func (c counted) Threshold() float64 {
	if t, ok := c.inner.(winnow.Thresholder); ok {
		return t.Threshold()
	}
	return 0
}

// A strategy that wraps another passes on its threshold. Here that keeps NoCompact from
// losing messages to the last resort.
func ExampleThresholder() {
	conv, err := winnow.New(100, counted{strategies.NoCompact{}, new(atomic.Int64)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	history := []winnow.Message{winnow.User("Count with me.")}
	for i := range 30 {
		history = append(history, winnow.Assistant(fmt.Sprint(2*i+1)), winnow.User(fmt.Sprint(2*i+2)))
	}
	res, _ := conv.Fit(context.Background(), winnow.Prompt{Messages: history})
	fmt.Println(res.Report.Decision, len(res.Messages), "of", len(history))
	// Output: off 61 of 61
}
