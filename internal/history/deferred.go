package history

import (
	"regexp"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/llm"
)

// Anthropic keeps a tool that has defer_loading out of the window. It shows the model that
// tool's definition where a message refers to the tool, and nowhere else. The meter therefore
// charges the definition to the part that holds the reference, so that removing the part frees
// those tokens too.

// isDeferred reports whether a tool stays out of the window until it is referred to. Package
// wire gives such a tool its whole definition for a schema.
func isDeferred(t llm.Tool) bool {
	if !strings.Contains(t.Schema, `"defer_loading"`) {
		return false
	}
	definition, _ := rawjson.Parse(t.Schema) // The value is absent after an error.
	return definition.Get("defer_loading").IsTrue()
}

// toolReference matches a reference in the text of a result or of an opaque part, where package
// wire writes blocks as JSON with sorted keys. Its group is the tool's name.
var toolReference = regexp.MustCompile(`"(?:tool_)?name":"([^"]+)",(?:"server_name":"[^"]*",)?"type":"(?:mcp_)?tool_reference"`)

// loaded returns the tokens in the definitions of the deferred tools that a part refers to.
func (m *Meter) loaded(p *llm.Part) (n int) {
	loads := p.Kind == llm.KindResult || p.Kind == llm.KindOpaque && p.Name != "tool_removal"
	if len(m.deferred) == 0 || !loads || !strings.Contains(p.Text, `tool_reference"`) {
		return 0
	}
	for _, match := range toolReference.FindAllStringSubmatch(p.Text, -1) {
		if definition, ok := m.deferred[match[1]]; ok {
			n += m.family.Tool + m.text(definition)
		}
	}
	return n
}
