package testkit

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// Tool is the tool that the model calls, with the argument "path". The
	// harness must answer with [ReadFile].
	Tool = "read_file"
	// Done is the model's last reply.
	Done = "The survey is complete."
	// Summary is the reply to a request that offers no tools.
	Summary = "The agent is surveying the repository one file at a time. It has edited nothing, and has met no error so far."
)

// Script is a model that reads files for a number of steps and then says [Done].
// It keeps its place by counting its replies, so it needs none of the history.
type Script struct {
	// Window is the model's context window, by [Count].
	Window int
	// Input, unless it is 0, bounds the prompt alone, as OpenAI's larger models do.
	Input int
	// Steps is the number of replies that call tools. Every fifth makes three calls.
	Steps int
	// System and Task must be in every request word for word, in the system
	// prompt and in what the user sent before the first reply.
	System, Task string
}

// turn is one reply of the model.
type turn struct {
	step            int
	reasoning, text string
	calls           []call
}

type call struct {
	id, tool string
	input    object
}

// files is the number of different files. It is small enough that the model reads some of them
// again.
const files = 97

func (s Script) turn(step int) turn {
	if step > s.Steps {
		return turn{step: step, text: Done}
	}
	t := turn{step: step}
	if reasons(step) {
		t.reasoning = fmt.Sprintf("That makes %d steps. The next file should show who calls this code.", step-1)
	}
	if step%3 == 0 {
		t.text = fmt.Sprintf("Moving on to part %d of the survey.", step/3)
	}
	calls := 1
	if step%5 == 0 {
		calls = 3
	}
	for i := range calls {
		t.calls = append(t.calls, call{
			id: fmt.Sprintf("call_%d_%d", step, i), tool: Tool,
			input: object{"path": fmt.Sprintf("internal/part%d.go", (step*7+i*31)%files)},
		})
	}
	return t
}

// reasons reports whether the model reasons at a step. Like a model that thinks adaptively, it does
// not always do so.
func reasons(step int) bool { return step%4 != 0 }

func (t turn) tokens() int {
	tokens := Count(t.text)
	for _, c := range t.calls {
		tokens += framing + Count(c.tool+encode(c.input))
	}
	return tokens
}

// check refuses a request that a real provider would take, but that has lost
// what the model needs to go on.
func (s Script) check(req request, awaited []call) error {
	if !strings.Contains(strings.Join(req.system, ""), s.System) {
		return errors.New("the system prompt is missing or changed")
	}
	if !strings.Contains(strings.Join(req.opening, ""), s.Task) {
		return errors.New("the first user input is missing or changed")
	}
	for _, c := range awaited {
		if path := c.input.str("path"); !slices.Contains(req.results, ReadFile(path)) {
			return fmt.Errorf("the newest result, of %s, is missing or changed", path)
		}
	}
	return nil
}

var words = strings.Fields("account batch cursor deadline entry filter gateway header index journal limit member offset parcel queue record")

// ReadFile returns made-up source code, always the same for one path. Most files
// are a few lines long, and about one in twelve is ten times that.
func ReadFile(path string) string {
	rng := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(path))), 0))
	word := func() string { return words[rng.IntN(len(words))] }
	functions := 1 + rng.IntN(3)
	if rng.IntN(12) == 0 {
		functions = 20
	}
	var b strings.Builder
	fmt.Fprintf(&b, "// %s\npackage %s\n", path, word())
	for range functions {
		name, arg := word()+"Of", word()
		fmt.Fprintf(&b, "\n// %s returns the %s that follows the given %s.\nfunc %s(%s int) int {\n\treturn %s*%d + %d\n}\n",
			name, word(), arg, name, arg, arg, rng.IntN(100), rng.IntN(10_000))
	}
	return b.String()
}
