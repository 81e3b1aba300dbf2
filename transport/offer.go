package transport

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/recall"
	"github.com/winnow/winnow/wire"
)

// tolerant matches the User-Agent of the clients that answer a call of a tool they do not know with an
// error, and carry on.
var tolerant = regexp.MustCompile(`^(?:pi/|codex[_-]|Codex |opencode/|GeminiCLI[/-])`)

// noteClient says whether the call adds the recall tool once something has been removed, whether the arguments
// of the tool's calls have to be taken from the reply, and whether the client shortens old outputs itself. The
// origin may be nil.
func (c *Call) noteClient(from *origin) {
	agent, p := "", &c.request.Body.Prompt
	if from != nil {
		agent = from.req.UserAgent()
	}
	declared := slices.ContainsFunc(p.Tools, func(t winnow.Tool) bool { return t.Name == recall.Name })
	// Only these formats give a call an id by which its arguments can be put back.
	forgets := strings.HasPrefix(agent, "opencode/")
	hasIDs := p.Provider == winnow.OpenAIChat || p.Provider == winnow.OpenAIResponses || p.Provider == winnow.Anthropic
	// A request without tools is one for a title or a summary, whose reply is not looked at for calls.
	c.offers = tolerant.MatchString(agent) && (len(p.Tools) > 0 || toolsItem(p) >= 0) && (hasIDs || !forgets)
	if choice := c.transport.opts.OfferRecall; choice != nil {
		c.offers = *choice
	}
	c.offers = c.offers && !declared
	c.notesCalls, c.shortens = c.offers && forgets, strings.HasPrefix(agent, "GeminiCLI")
}

// toolsItem returns the index of the first input item that holds tools, which is where Codex has them, or -1.
func toolsItem(p *winnow.Prompt) int {
	return slices.IndexFunc(p.Messages, func(m winnow.Message) bool {
		return len(m.Parts) == 1 && m.Parts[0].Kind == winnow.KindOpaque && m.Parts[0].Name == "additional_tools"
	})
}

// encode returns the request's body with other messages, and with the recall tool if it is to be offered.
// The first removal loses the prompt cache anyway, so that is when the tool costs least to add. The
// buffer may be nil.
func (c *Call) encode(buffer []byte, messages []winnow.Message, removed bool) ([]byte, error) {
	body, err := c.request.Body.EncodeInto(buffer, messages)
	if err != nil || !c.offers || !removed {
		return body, err
	}
	format := c.request.Body.Prompt.Provider
	tool, err := wire.ToolSchema(format, winnow.RecallTool())
	if err != nil {
		return nil, err
	}
	entry, paths := string(tool), []string{"tools"}
	switch format {
	case winnow.BedrockConverse:
		paths = []string{"toolConfig.tools"}
	case winnow.OpenAIResponses:
		item := `input.#(type=="additional_tools").tools`
		paths = []string{item + `.#(name=="functions").tools`, item, "tools"}
	case winnow.OpenAIChat:
		if gjson.GetBytes(body, "functions").IsArray() {
			entry, paths = gjson.Get(entry, "function").Raw, []string{"functions"}
		}
	case winnow.Gemini:
		// Vertex takes only one list of functions.
		tools := "tools"
		for _, wrapper := range []string{"request", "generateContentRequest"} {
			if gjson.GetBytes(body, wrapper+".contents").Exists() {
				tools = wrapper + ".tools"
			}
		}
		paths = []string{tools}
		for i, group := range gjson.GetBytes(body, tools).Array() {
			for _, key := range []string{"functionDeclarations", "function_declarations"} {
				if group.Get(key).IsArray() {
					entry, paths = gjson.GetBytes(tool, "functionDeclarations.0").Raw, []string{fmt.Sprint(tools, ".", i, ".", key)}
				}
			}
		}
	default:
	}
	at := slices.IndexFunc(paths[:len(paths)-1], func(path string) bool { return gjson.GetBytes(body, path).IsArray() })
	return appendAt(body, paths[(at+len(paths))%len(paths)], entry), nil
}

// appendAt returns a copy of a body with an entry at the end of the list at a path, which it makes if need be.
func appendAt(body []byte, path, entry string) []byte {
	value := "[" + entry + "]"
	for {
		switch found := gjson.GetBytes(body, path); {
		case found.IsArray() && strings.Contains(found.Raw, `"`+recall.Name+`"`):
			return body // Codex has been given the tool by its user.
		case found.IsArray() && found.Get("0").Exists():
			end := found.Index + len(found.Raw) - 1
			return slices.Concat(body[:end], []byte(","+entry), body[end:])
		case found.Exists():
			return slices.Concat(body[:found.Index], []byte(value), body[found.Index+len(found.Raw):])
		}
		dot := strings.LastIndexByte(path, '.')
		parent, member := gjson.GetBytes(body, path[:max(dot, 0)]), fmt.Sprintf("%q:%s", path[dot+1:], value)
		if dot < 0 || len(parent.Map()) > 0 {
			start := parent.Index + bytes.IndexByte(body[parent.Index:], '{') + 1
			return slices.Concat(body[:start], []byte(member+","), body[start:])
		}
		path, value = path[:dot], "{"+member+"}"
	}
}
