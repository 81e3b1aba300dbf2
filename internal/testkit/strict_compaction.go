package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// compacter is a format whose server can compact a history itself.
type compacter interface {
	// compact returns a block that stands for all of the request, and the body as the server reads
	// it once that block is there.
	compact(req request, summary string) (block, body object)
	// compacted returns the reply to a request that was compacted on the way. The reply that it is
	// given answers the shorter body, and has no content if only the block was asked for.
	compacted(reply, block object) object
}

// compact answers a request that the server compacts first. It returns the request as the model reads
// it afterwards, and a function that adds the block to the model's reply.
func (p *Provider) compact(f format, c compacter, req request) (request, func(object) object, error) {
	p.log.Compactions++
	p.summary = fmt.Sprintf("Summary number %d. The user asked: %s", p.log.Compactions, p.script.Task)
	block, body := c.compact(req, p.summary)
	after, err := f.read(body)
	after.body = req.body
	return after, func(reply object) object { return c.compacted(reply, block) }, err
}

// liveMessages returns what Anthropic reads of a request, which starts at the last block that has
// a summary. The block then stands for a turn of the user's, whichever role it was sent under.
func liveMessages(body object, messages []message, req *request) ([]message, error) {
	for _, edit := range body.obj("context_management").list("edits") {
		if edit.str("type") == "compact_20260112" {
			req.compactAt = cmp.Or(edit.obj("trigger").num("value"), 150_000)
		}
	}
	if req.summarize = body["compaction"] != nil; req.summarize && body["context_management"] != nil {
		return nil, refuse("compaction cannot be combined with context_management")
	}
	live := messages
	for i, m := range messages {
		for j, b := range m.blocks {
			if b.str("type") != "compaction" || b["content"] == nil {
				continue
			}
			signed := b["signature"] != nil
			switch {
			case cmp.Or(b.str("signature"), b.str("encrypted_content")) != seal(b.str("content")):
				return nil, refuse("messages.%d.content.%d: compaction_content_mismatch", i, j)
			case signed && i+j > 0:
				return nil, refuse("messages.%d.content.%d: compaction_block_misplaced", i, j)
			case signed && req.compactAt > 0:
				return nil, refuse("a compaction edit cannot run on a request that holds a signed compaction block")
			}
			req.summary = b.str("content")
			live = []message{{"user", []object{b}}}
			for _, next := range append([]message{{m.role, m.blocks[j+1:]}}, messages[i+1:]...) {
				if last := &live[len(live)-1]; next.role == last.role {
					last.blocks = slices.Concat(last.blocks, next.blocks)
				} else if len(next.blocks) > 0 {
					live = append(live, next)
				}
			}
		}
	}
	return live, nil
}

func (anthropic) compact(req request, summary string) (block, body object) {
	block = object{"type": "compaction", "content": summary, "encrypted_content": seal(summary)}
	if req.summarize {
		block = object{"type": "compaction", "content": summary, "signature": seal(summary)}
	}
	return block, req.body.with("messages", []object{{"role": "assistant", "content": []object{block}}})
}

func (anthropic) compacted(reply, block object) object {
	u, content := reply.obj("usage"), reply.list("content")
	iterations := []object{{"type": "compaction", "input_tokens": 500, "output_tokens": Count(block.str("content"))}}
	if len(content) == 0 {
		reply, u = reply.with("stop_reason", "compaction"), object{"input_tokens": 0, "output_tokens": 0}
	} else {
		iterations = append(iterations, u.with("type", "message"))
	}
	return reply.with("content", append([]object{block}, content...)).with("usage", u.with("iterations", iterations))
}

// liveItems returns what OpenAI is taken to read of a request: the messages with which it opens, and
// everything from the last compaction item on.
func liveItems(body object, items []object, req *request) ([]object, error) {
	for _, edit := range body.list("context_management") {
		req.compactAt = edit.num("compact_threshold")
	}
	opening := slices.IndexFunc(items, func(item object) bool { return item.str("role") != "user" && !isSystem(item.str("role")) })
	live := items
	for i, item := range items {
		switch item.str("type") {
		case "compaction_trigger":
			if req.summarize = true; i < len(items)-1 {
				return nil, refuse("Invalid 'input[%d]': a compaction_trigger must be the final input item.", i)
			}
		case "compaction":
			summary, sealed, _ := strings.Cut(item.str("encrypted_content"), "|")
			if sealed != seal(summary) {
				return nil, apiError{"invalid_encrypted_content", "The encrypted content for a compaction item could not be verified."}
			}
			req.summary, live = summary, slices.Concat(items[:opening], items[i:])
		}
	}
	return live, nil
}

func (responses) compact(req request, summary string) (block, body object) {
	block = object{"type": "compaction", "id": "cmp_" + seal(summary), "encrypted_content": summary + "|" + seal(summary)}
	return block, req.body.with("input", []object{block})
}

func (responses) compacted(reply, block object) object {
	return reply.with("output", append([]object{block}, reply.list("output")...))
}

func (f invoke) compact(req request, summary string) (block, body object) {
	block, body = f.anthropic.compact(req, summary)
	return block, body.with("model", nil)
}
