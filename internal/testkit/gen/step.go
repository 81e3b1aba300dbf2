package gen

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
)

func text(s string) winnow.Part { return winnow.Part{Kind: winnow.KindText, Text: s} }

// reply adds the model's parts, after any reasoning and server tools.
func (g *generator) reply(parts ...winnow.Part) {
	parts = append(g.serverTools(), parts...)
	if g.Traits&Reasoning != 0 && (g.Provider == winnow.Gemini || g.rng.IntN(4) > 0) {
		thought := winnow.Part{Kind: winnow.KindReasoning, Text: g.prose(5 + g.rng.IntN(g.Window/60))}
		switch signature := fmt.Sprintf("c2ln%04d", g.step); g.Provider {
		case winnow.OpenAIChat, winnow.Ollama:
		case winnow.Gemini:
			call := slices.IndexFunc(parts, func(p winnow.Part) bool { return p.Kind == winnow.KindCall })
			parts[max(call, 0)].Signature = signature
		default:
			thought.Signature = signature
		}
		parts = slices.Insert(parts, 0, thought)
	}
	if g.Provider != winnow.OpenAIResponses {
		g.add(winnow.Message{Role: winnow.RoleAssistant, Parts: parts})
		return
	}
	for _, p := range parts {
		g.add(winnow.Message{Role: winnow.RoleAssistant, Parts: []winnow.Part{p}})
	}
}

func (g *generator) serverTools() (parts []winnow.Part) {
	opaque := func(kind, id, fields string) {
		parts = append(parts, winnow.Part{Kind: winnow.KindOpaque, Name: kind, ID: id, Text: fmt.Sprintf(`{%s,"type":%q}`, fields, kind)})
	}
	finish := func() {
		if g.searching != "" {
			opaque("web_search_tool_result", g.searching, fmt.Sprintf(`"content":[],"tool_use_id":%q`, g.searching))
			g.searching = ""
		}
	}
	if finish(); !g.sometimes(ServerTools, 4) {
		return parts
	}
	switch id := fmt.Sprint("srv_", g.step); g.Provider {
	case winnow.OpenAIResponses:
		opaque("web_search_call", "", fmt.Sprintf(`"id":%q,"status":"completed"`, id))
	case winnow.Anthropic:
		opaque("server_tool_use", id, fmt.Sprintf(`"id":%q,"input":{"query":%q},"name":"web_search"`, id, g.word()))
		if g.searching = id; g.rng.IntN(2) == 0 {
			finish()
		}
	}
	return parts
}

func (g *generator) toolStep() {
	var parts, results []winnow.Part
	if g.rng.IntN(2) == 0 {
		parts = append(parts, text(g.prose(5+g.rng.IntN(25))))
	}
	calls := 1
	if g.sometimes(Parallel, 3) {
		calls += 1 + g.rng.IntN(3)
	}
	for i := range calls {
		call, result := g.exchange(g.callID(i))
		parts, results = append(parts, call), append(results, result)
	}
	if !g.byName() && g.sometimes(Parallel, 3) {
		slices.Reverse(results)
	}
	if len(g.waiting) > 0 && g.rng.IntN(5) == 0 {
		results, g.waiting = append(results, g.waiting[0]), g.waiting[1:]
	}
	if g.sometimes(Pending, 12) {
		call := winnow.Call(fmt.Sprint(PendingPrefix, g.step), "ask_approval", `{"action":"deploy"}`)
		call.Pending = true
		parts, g.waiting = append(parts, call), append(g.waiting, g.result(call, g.prose(5)))
	}
	g.reply(parts...)
	if g.sometimes(Broken, 5) {
		results = g.spoil(results)
	}
	g.answer(results)
}

func (g *generator) callID(i int) string {
	switch {
	case g.byName():
		return ""
	case g.Traits&ReusedIDs != 0 && !g.likeAnthropic():
		return fmt.Sprint("call_", i)
	}
	return fmt.Sprintf("call_%d_%d", g.step, i)
}

func (g *generator) exchange(id string) (call, result winnow.Part) {
	tool, arguments, output := "read_file", map[string]any{"path": g.path()}, ""
	switch path := arguments["path"].(string); g.rng.IntN(8) {
	case 0:
		tool, arguments["content"], output = "write_file", g.source(path, g.size()), "Wrote "+path
	case 1:
		tool, arguments["old_string"], arguments["new_string"], output = "edit_file", g.word(), g.word(), "Edited "+path
	case 2:
		tool, arguments, output = "bash", map[string]any{"command": "go test ./" + g.word()}, g.log(g.size())
	case 3:
		tool, arguments = "bash", map[string]any{"command": "mkdir " + g.word()}
	case 4:
		arguments["offset"], arguments["limit"] = 1+g.rng.IntN(50), 20
		output = g.source(path, g.size())
	default:
		output = g.source(path, g.size())
	}
	encoded, _ := json.Marshal(arguments) // Strings and numbers always encode.
	call = winnow.Call(id, tool, string(encoded))
	result = g.result(call, output)
	switch {
	case g.sometimes(Pins, 20):
		result.Text, result.Pinned = PinPrefix+g.prose(20), true
	case g.Provider != winnow.OpenAIChat && g.sometimes(Media, 8):
		result.Media = g.image().Media
	}
	return call, result
}

func (g *generator) result(call winnow.Part, output string) winnow.Part {
	p := winnow.Part{Kind: winnow.KindResult, ID: call.ID, Text: output}
	if g.byName() {
		p.Name = call.Name
	}
	return p
}

// spoil breaks a step's results in one of the ways that an interrupted harness does.
func (g *generator) spoil(results []winnow.Part) []winnow.Part {
	if slices.ContainsFunc(results, func(p winnow.Part) bool { return p.Pinned }) {
		return results
	}
	switch g.rng.IntN(5) {
	case 0:
		return results[1:]
	case 1:
		return append(results, g.result(winnow.Call(fmt.Sprint("lost_", g.step), "bash", ""), g.prose(20)))
	case 2:
		again := results[0]
		again.Text = g.prose(20)
		return append(results, again)
	case 3:
		g.add(winnow.User(g.prose(8)))
	case 4:
		if g.likeAnthropic() {
			return append(results, text(" "))
		}
	}
	return results
}

// answer adds a step's results, and what the user or the harness says after them.
func (g *generator) answer(results []winnow.Part) {
	switch {
	case len(results) == 0:
		g.add(g.user())
		return
	case g.resultsInUser():
		g.add(winnow.Message{Role: winnow.RoleUser, Parts: results})
	default:
		for _, p := range results {
			g.add(winnow.Message{Role: winnow.RoleTool, Parts: []winnow.Part{p}})
		}
	}
	switch last := &g.messages[len(g.messages)-1]; {
	case g.sometimes(Nudges, 6):
		g.add(g.nudge())
	case g.sometimes(Turns, 12):
		g.add(g.user())
	case g.likeAnthropic() && g.sometimes(Turns, 8):
		last.Parts = append(last.Parts, text(g.prose(12)))
	}
}
