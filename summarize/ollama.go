package summarize

import "github.com/winnow/winnow/internal/rawjson"

var ollama = api{
	service:   "http://localhost:11434",
	path:      func(string) string { return "/api/chat" },
	keyHeader: "Authorization", keyPrefix: "Bearer ",
	request: ollamaRequest, reply: ollamaReply,
}

func ollamaRequest(p prompt) object {
	options := object{"num_predict": p.limit}
	if p.window > 0 {
		options["num_ctx"] = p.window
	}
	// Unless truncate is false, Ollama cuts a prompt that is too long and says nothing.
	return object{"messages": chatMessages(p), "options": options, "stream": false, "truncate": false}.with("model", p.model)
}

func ollamaReply(v rawjson.Value) reply {
	message := v.Get("message")
	return reply{
		text: message.Get("content").Text(), reason: v.Get("done_reason").Text(),
		missing: !message.Present(), cut: !v.Get("done").IsTrue(), calls: message.Get("tool_calls").Len() > 0,
	}
}
