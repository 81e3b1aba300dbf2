package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
)

// show prints how full a request was, any compaction that led to it, and the reply.
func show(out io.Writer, report winnow.Report, text string, calls []winnow.Part) {
	if report.Decision == winnow.Compacted {
		var stages []string
		for _, stage := range report.Stages {
			stages = append(stages, stage.String())
		}
		fmt.Fprintf(out, "%s  ▼ %s: %d → %d tokens\n",
			gauge("░", report.Before, report.Window), strings.Join(stages, ", "), report.Before, report.After)
	}
	fmt.Fprint(out, gauge("█", report.After, report.Window))
	if len(calls) == 0 {
		fmt.Fprintf(out, "  done\n\n%s\n", text)
	}
	for _, call := range calls {
		var args arguments
		_ = json.Unmarshal([]byte(call.Text), &args) // the tool reports bad arguments
		fmt.Fprintf(out, "  %s %s\n", call.Name, cmp.Or(args.Path, strconv.Quote(args.Search)))
	}
}

func gauge(fill string, used, window int) string {
	const width = 25
	n := min(width*used/window, width)
	return fmt.Sprintf("%s%s %3d%%", strings.Repeat(fill, n), strings.Repeat("·", width-n), 100*used/window)
}
