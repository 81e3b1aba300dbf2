package summarize

import (
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

var anthropic = api{
	service: "https://api.anthropic.com", version: "/v1", versioned: true,
	path:      func(string) string { return "/messages" },
	keyHeader: "X-Api-Key",
	defaults:  map[string]string{"Anthropic-Version": "2023-06-01"},
	request:   anthropicRequest, reply: anthropicReply,
}

func anthropicRequest(p prompt) object {
	return object{
		"messages":   []object{{"role": "user", "content": p.user}},
		"max_tokens": p.limit,
	}.with("model", p.model).with("system", p.system)
}

func anthropicReply(v rawjson.Value) reply {
	r := reply{reason: v.Get("stop_reason").Text(), abandoned: v.Get("usage").Get("output_tokens").Raw() == "0"}
	r.missing = r.reason == "" && !v.Get("content").Present()
	for block := range v.Get("content").Elements() {
		r.add(block)
		r.calls = r.calls || strings.HasSuffix(block.Get("type").Text(), "tool_use")
	}
	return r
}
