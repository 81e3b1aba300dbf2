package inventory

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/access"
	"github.com/winnow/winnow/internal/clip"
)

const (
	replyLabel, failedLabel = "Told the user: ", " FAILED: "
	// What a log entry keeps, in bytes: of a reply to the user, of a remark beside
	// a call, of a call, and of an error.
	replyBytes, remarkBytes, callBytes, errorBytes = 500, 160, 80, 160
	// loggedCalls is how many of a step's calls are named.
	loggedCalls = 4
)

// logEntry returns the gist of a step on one line.
func logEntry(step Step) string {
	said := strings.Join(step.Said, " ")
	entry := strconv.Itoa(step.Number) + ". "
	if len(step.Exchanges) == 0 {
		return entry + replyLabel + clip.Line(clip.Around(said, replyBytes), replyBytes+replyBytes/8)
	}
	if command := access.Fenced(said); command != "" {
		said, _, _ = strings.Cut(said, "```")
	}
	var calls []string
	for i, x := range step.Exchanges {
		failure := failureOf(x)
		if i < loggedCalls || failure != "" && len(calls) < 2*loggedCalls {
			calls = append(calls, callGist(x)+failure)
		}
	}
	if more := len(step.Exchanges) - len(calls); more > 0 {
		calls = append(calls, fmt.Sprint(more, " more"))
	}
	return entry + strings.TrimSpace(clip.Line(said, remarkBytes)+" ["+strings.Join(slices.Compact(calls), "; ")+"]")
}

func callGist(x Exchange) string {
	if command := x.command; command != "" && len(x.Files) != 1 {
		if first, rest, ok := strings.Cut(command, " && "); ok && strings.HasPrefix(first, "cd ") {
			command = rest
		}
		return "ran " + clip.Line(command, callBytes)
	}
	if len(x.Files) > 0 {
		return clip.Line(string(x.Files[0].Op)+" "+path.Base(x.Files[0].Path), callBytes)
	}
	return clip.Line(x.Tool+" "+argumentsOf(x).gist(), callBytes)
}

// failureOf describes a call's failure, or returns "". Few formats flag one, so a
// command's output is also read for it.
func failureOf(x Exchange) string {
	if !x.Failed && (len(x.Files) > 0 || x.command == "" && len(x.Output) > errorBytes) {
		return ""
	}
	output := readable(x.Output)
	lines := Errors(clip.Around(output, 4<<10), 1)
	switch {
	case len(lines) > 0 && x.Failed:
		return failedLabel + clip.Line(lines[0], errorBytes)
	case len(lines) > 0:
		return " → " + clip.Line(lines[0], errorBytes)
	case x.Failed:
		return failedLabel + clip.Line(output, errorBytes)
	}
	return ""
}

// Errors returns the first n lines of a text that seem to report an error, shortened.
func Errors(text string, n int) []string {
	var found []string
	for line := range strings.Lines(text) {
		if len(found) == n {
			break
		}
		if line = clip.Head(strings.TrimSpace(line), 2*errorBytes); reportsError(line) {
			found = append(found, line)
		}
	}
	return found
}

func reportsError(line string) bool {
	if strings.HasPrefix(line, "====") {
		return false // a banner, with the error below it
	}
	for _, sign := range []string{"rror:", "rror TS", "rror[", "ERROR", "FAIL", "panic:", "fatal:", "xception:", "Traceback", "not found", "undefined:"} {
		if strings.Contains(line, sign) {
			return true
		}
	}
	return false
}

// chooseLog keeps the entries that fit in room tokens, newest first. What the
// agent told the user, and what failed, fade more slowly than the rest.
func (inv *Inventory) chooseLog(log []string, room int) (kept []string, spent int) {
	at := make([]int, len(log))
	for i := range at {
		at[i] = i
	}
	chosen := make([]bool, len(log))
	for _, i := range ranked(at, func(i int) float64 {
		number, rest, _ := strings.Cut(log[i], ". ")
		step, _ := strconv.Atoi(number)
		age := float64(max(inv.digest.Steps-step, 0) + 1)
		if strings.HasPrefix(rest, replyLabel) {
			return 10 / age
		} else if strings.Contains(rest, failedLabel) {
			return 3 / age
		}
		return 1 / age
	}) {
		cost := inv.count(log[i]) + 2
		if spent+cost > room {
			if room-spent < room/8 {
				break
			}
			continue
		}
		spent, chosen[i] = spent+cost, true
	}
	for i, entry := range log {
		if chosen[i] {
			kept = append(kept, entry)
		}
	}
	return kept, spent
}
