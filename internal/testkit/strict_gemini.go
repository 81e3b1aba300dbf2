package testkit

import (
	"cmp"
	"errors"
	"net/http"
)

// gemini is generateContent as Gemini 3 serves it. Its calls have no ids.
type gemini struct{}

func (gemini) read(body object) (request, error) {
	if wrapped := body.obj("request"); wrapped != nil {
		body = wrapped // This is how the service behind a sign-in takes it.
	}
	req := request{
		body: body, continues: body["continuationToken"] != nil,
		reserve: body.obj("generationConfig").num("maxOutputTokens"),
		system:  texts(body.obj("systemInstruction").list("parts")),
	}
	contents := body.list("contents")
	if err := cmp.Or(checkTurns(contents), checkSignatures(contents)); err != nil {
		return req, err
	}
	req.add(body["tools"], encode(body["tools"]))
	req.add(req.system, req.system...)
	replied := false
	for i, c := range contents {
		if c.str("role") == "model" {
			replied, req.results = true, nil
		}
		for j, part := range c.list("parts") {
			if err := checkPart(part); err != nil {
				return req, refuse("contents[%d].parts[%d]: %v", i, j, err)
			}
			req.signed = req.signed || part["thoughtSignature"] != nil
			charged := []string{part.str("text")}
			if call := part.obj("functionCall"); call != nil {
				charged = append(charged, call.str("name"), encode(call["args"]))
			}
			if response := part.obj("functionResponse"); response != nil {
				output := response.obj("response").str("output")
				if output == "" {
					output = encode(response["response"])
				}
				req.results = append(req.results, output)
				charged = append(charged, response.str("name"), output)
			}
			req.add([]any{c["role"], part}, charged...)
			if !replied {
				req.opening = append(req.opening, part.str("text"))
			}
		}
	}
	return req, nil
}

func partsWith(content object, key string) (parts []object) {
	for _, part := range content.list("parts") {
		if part[key] != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

func checkTurns(contents []object) error {
	if len(contents) == 0 {
		return refuse("contents is not specified")
	}
	var previous object
	for i, c := range contents {
		role, awaited := c.str("role"), len(partsWith(previous, "functionCall"))
		switch responses := len(partsWith(c, "functionResponse")); {
		case role != "user" && role != "model":
			return refuse("Please use a valid role: user, model.")
		case len(c.list("parts")) == 0:
			return refuse("contents[%d].parts: contents.parts must not be empty.", i)
		case len(partsWith(c, "functionCall")) > 0 && (role != "model" || previous.str("role") != "user"):
			return refuse("Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		case responses > 0 && (awaited == 0 || role != "user"):
			return refuse("Please ensure that function response turn comes immediately after a function call turn.")
		case responses != awaited:
			return refuse("Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		}
		previous = c
	}
	if previous.str("role") == "model" {
		return refuse("Requests ending with a model turn are not supported.")
	}
	return nil
}

func checkPart(part object) error {
	kinds := 0
	for _, key := range []string{"text", "inlineData", "fileData", "functionCall", "functionResponse"} {
		if part[key] != nil && part[key] != "" {
			kinds++
		}
	}
	if kinds != 1 {
		return errors.New("required oneof field 'data' must have one initialized field")
	}
	if r := part.obj("functionResponse"); r != nil && (r.str("name") == "" || r.obj("response") == nil) {
		return errors.New("a function response needs a name, and an object as its response")
	}
	return nil
}

// checkSignatures requires a signature on the first call of each step in the current turn. That
// turn starts at the last user content which holds more than function responses.
func checkSignatures(contents []object) error {
	var missing error
	for i, c := range contents {
		if c.str("role") == "user" && len(partsWith(c, "functionResponse")) < len(c.list("parts")) {
			missing = nil
		}
		if calls := partsWith(c, "functionCall"); len(calls) > 0 && calls[0].str("thoughtSignature") == "" {
			missing = refuse("Function call is missing a thought_signature in functionCall parts, position %d.", i)
		}
		for _, part := range partsWith(c, "thoughtSignature") {
			// This value stands in for a signature that is lost. Gemini CLI may send it on resuming.
			if got := part.str("thoughtSignature"); got != thoughtSignature(part) && got != "skip_thought_signature_validator" {
				return refuse("Invalid thought signature.")
			}
		}
	}
	return missing
}

func thoughtSignature(part object) string {
	call := part.obj("functionCall") // A client may give it an id.
	return seal(part.str("text"), call.str("name"), encode(call["args"]))
}

// overflow leaves the reserve out, since Gemini limits output separately.
func (gemini) overflow(input, _, window int) error {
	if input > window {
		return refuse("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", input, window)
	}
	return nil
}

func (gemini) refusal(err error) object {
	return object{"error": object{"code": http.StatusBadRequest, "message": err.Error(), "status": "INVALID_ARGUMENT"}}
}

func (gemini) reply(_ request, t turn, u usage) object {
	var parts []object
	if t.reasoning != "" {
		parts = append(parts, object{"text": t.reasoning, "thought": true})
	}
	if t.text != "" {
		parts = append(parts, object{"text": t.text})
	}
	for i, c := range t.calls {
		part := object{"functionCall": object{"name": c.tool, "args": c.input}}
		if i == 0 {
			part["thoughtSignature"] = thoughtSignature(part)
		}
		parts = append(parts, part)
	}
	return object{
		"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": u.input, "cachedContentTokenCount": u.cached,
			"candidatesTokenCount": u.output, "thoughtsTokenCount": u.reasoning,
			"totalTokenCount": u.input + u.output + u.reasoning,
		},
	}
}

// events sends each part in a chunk of its own. Only the last chunk has the finish reason and the
// usage.
func (gemini) events(_ request, reply object) (events []event) {
	candidate := reply.list("candidates")[0]
	parts := candidate.obj("content").list("parts")
	for i := range parts {
		content := object{"role": "model", "parts": parts[i : i+1]}
		chunk := object{"candidates": []object{{"content": content}}}
		if i == len(parts)-1 {
			chunk = reply.with("candidates", []object{candidate.with("content", content)})
		}
		events = append(events, event{data: encode(chunk)})
	}
	return events
}
