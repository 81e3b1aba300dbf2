// Agentloop runs an agent in a very small window, to show Winnow at work.
//
// The model is a script, so it needs no key and no network. The tools are real:
// they read, search and edit a temporary copy of a small Go package.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
)

const (
	window = 5000 // tokens
	task   = "Fix the fault in BUG.md, then rename Money.Pct to Percent."
)

func main() {
	files, err := newWorkspace()
	if err != nil {
		log.Fatal(err)
	}
	err = run(context.Background(), &scriptedModel{}, files, os.Stdout)
	files.remove()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, model *scriptedModel, files *workspace, out io.Writer) error {
	conv, err := winnow.New(window, strategies.Staged{}, nil)
	if err != nil {
		return err
	}
	recall := winnow.RecallTool()
	tools := append(fileTools(), recall)
	history := []winnow.Message{winnow.System("You maintain a Go package. Read before you edit."), winnow.User(task)}
	fmt.Fprintf(out, "Task: %s\nWindow: %d tokens\n\n", task, window)

	for {
		// The history only ever grows. Fit says what to send in its place.
		res, err := conv.Fit(ctx, winnow.Prompt{Messages: history, Tools: tools})
		if err != nil {
			return err
		}
		text, calls := model.reply(res.Messages)
		history = append(history, winnow.Assistant(text, calls...))
		show(out, res.Report, text, calls)
		if len(calls) == 0 {
			return nil
		}

		for _, call := range calls {
			var output string
			if call.Name == recall.Name {
				output, err = conv.Recall(ctx, call.Text) // brings back what compaction removed
			} else {
				output, err = files.use(call.Name, call.Text)
			}
			if err != nil {
				return err
			}
			history = append(history, winnow.ToolResult(call.ID, output))
		}
	}
}
