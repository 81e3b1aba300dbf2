package summarize

import (
	"net/url"

	"github.com/winnow/winnow/internal/rawjson"
)

// bedrock has no default server, because each region has its own.
var bedrock = api{
	path:      func(model string) string { return "/model/" + url.PathEscape(model) + "/converse" },
	keyHeader: "Authorization", keyPrefix: "Bearer ",
	request: bedrockRequest, reply: bedrockReply,
}

func bedrockRequest(p prompt) object {
	body := object{
		"messages":        []object{{"role": "user", "content": []object{{"text": p.user}}}},
		"inferenceConfig": object{"maxTokens": p.limit},
	}
	if p.system != "" {
		body["system"] = []object{{"text": p.system}}
	}
	return body
}

func bedrockReply(v rawjson.Value) reply {
	r := reply{reason: v.Get("stopReason").Text()}
	r.missing = r.reason == ""
	for block := range v.Get("output").Get("message").Get("content").Elements() {
		r.text += block.Get("text").Text()
		r.calls = r.calls || block.Get("toolUse").Present()
	}
	return r
}
