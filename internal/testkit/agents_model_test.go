package testkit

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/recall"
)

// agentTask is what the user asks, and the number of calls with which the model answers.
type agentTask struct {
	text  string
	calls int
}

// undeclaredCall is the call at which the model asks for a tool that the agent never offered.
const undeclaredCall = 20

// scriptedModel has a real agent read files with its own tools. It holds each request to the rules
// of the strict provider, and fails the test at any that it has to refuse.
type scriptedModel struct {
	window int
	t      *testing.T
	// keep is a folder for the requests, or "".
	keep string

	mu                                  sync.Mutex
	requests, task, calls, inTask, peak int
	previous                            []block
	breaks                              []string
	// missed is a line that had left the request when the model searched for a part of it, in the call
	// with the number searched. recalled says that the next request had the line.
	missed   string
	searched int
	recalled bool
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	route, ok := routeOf(r.URL.Path)
	if !ok || r.Method != http.MethodPost {
		assert.Empty(m.t, r.Header.Get("Upgrade"), "a WebSocket got past Winnow")
		http.NotFound(w, r)
		return
	}
	raw, err := readBody(r)
	var body object
	if m.requests++; m.keep != "" {
		writeFile(m.t, filepath.Join(m.keep, m.t.Name(), fmt.Sprintf("%03d.json", m.requests)), string(raw))
	}
	if !assert.NoError(m.t, errors.Join(err, json.Unmarshal(raw, &body))) {
		return
	}
	req, reply, err := m.answer(route.format, body, string(raw))
	switch {
	case !assert.NoError(m.t, err, "request %d", m.requests):
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, encode(route.format.refusal(err)))
	case route.streams(body):
		route.framing.send(w, route.format.events(req, reply))
	default:
		fmt.Fprint(w, encode(reply))
	}
}

func (m *scriptedModel) answer(f format, body object, raw string) (request, object, error) {
	if strings.Contains(raw, history.Interrupted) {
		return request{}, nil, errors.New("a result was invented")
	}
	if body.obj("generationConfig").str("responseMimeType") == "application/json" {
		// Gemini CLI asks which model to use, who speaks next, and whether a piece of history is a loop.
		return request{}, f.reply(request{}, turn{text: encode(object{
			"reasoning": "Fine.", "next_speaker": "user", "model_choice": "pro", "complexity_reasoning": "Fine.", "complexity_score": 80,
			"unproductive_state_analysis": "Fine.", "unproductive_state_confidence": 0,
		})}, usage{}), nil
	}
	read, offered := readingCall(f, raw, fmt.Sprintf("src/part%d.go", m.calls+1))
	req, err := f.read(body)
	// opencode asks for a title in two user messages, which only the strictest servers refuse.
	if req.body = body; err != nil && (offered || !strings.Contains(err.Error(), "must alternate")) {
		return req, nil, err
	}
	u := usage{input: total(req.blocks), output: 40}
	if err := f.overflow(u.input, req.reserve, m.window); err != nil {
		return req, nil, err
	}
	if !offered {
		return req, f.reply(req, turn{text: Summary}, u), nil // It asks for a title, or for a summary of its own.
	}
	if m.task == len(agentTasks) {
		return req, nil, errors.New("the agent went on after its last task")
	}
	task := agentTasks[m.task]
	if !strings.Contains(raw, task.text) || !strings.Contains(raw, projectRule) {
		return req, nil, errors.New("the live task or the project's rule is missing")
	}
	shared := sharedPrefix(m.previous, req.blocks)
	if len(shared) < len(m.previous) {
		m.breaks = append(m.breaks, fmt.Sprint(m.requests, "@", len(shared)))
	}
	m.previous, m.peak, u.cached = req.blocks, max(m.peak, u.input), total(shared)

	if m.searched > 0 && m.searched == m.calls {
		m.recalled = strings.Contains(raw, m.missed)
	}
	t := turn{step: m.requests, reasoning: fmt.Sprintf("That makes %d files.", m.calls), text: Done}
	if m.inTask++; m.inTask > task.calls {
		m.task, m.inTask = m.task+1, 0
		return req, f.reply(req, t, u), nil
	}
	if m.calls++; m.calls == undeclaredCall {
		read = call{tool: "winnow_recall", input: object{"search": "ledger"}}
	} else if m.searched == 0 && strings.Contains(raw, recall.Description) {
		if m.missed = lineMissingFrom(raw); m.missed != "" {
			read, m.searched = call{tool: recall.Name, input: object{"search": m.missed[strings.IndexByte(m.missed, '*'):]}}, m.calls
		}
	}
	read.id = fmt.Sprint("call_", m.calls)
	t.text, t.calls = fmt.Sprintf("On to part %d.", m.calls), []call{read}
	reply := f.reply(req, t, u)
	if items := reply.list("output"); read.tool == "exec" {
		item := items[len(items)-1] // This tool takes a program in place of arguments.
		item["type"], item["input"] = "custom_tool_call", read.input.str("program")
		delete(item, "arguments")
	}
	return req, reply, nil
}

// lineMissingFrom returns a line of the third file that a request lacks, or "".
func lineMissingFrom(request string) string {
	for i := range 10 {
		if line := returnLine.FindString(ReadFile(fmt.Sprintf("part3/%d.go", i))); !strings.Contains(request, line) {
			return line
		}
	}
	return ""
}

var returnLine = regexp.MustCompile(`return \w+\*\d+ \+ \d+`)

// readingCall returns the call that reads a file with the tools of a request, and reports whether it offers any such tool.
func readingCall(f format, request, path string) (call, bool) {
	key := "path"
	if f == (chat{}) {
		key = "filePath"
	}
	command := object{"cmd": "cat " + path, "login": false}
	for _, c := range []call{
		{tool: "exec", input: object{"program": "text((await tools.exec_command(" + encode(command) + ")).output);"}},
		{tool: "exec_command", input: command},
		{tool: "read_file", input: object{"file_path": path}},
		{tool: "read", input: object{key: path}},
	} {
		if strings.Contains(request, `"name":"`+c.tool+`"`) {
			return c, true
		}
	}
	return call{}, false
}
