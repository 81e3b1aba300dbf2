package eino

import (
	"maps"
	"slices"

	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
)

// fromWinnow converts messages back to Eino's. For a message that was not changed, it returns the
// original. For one that was edited, it returns a copy that keeps the original's other fields.
func fromWinnow(messages []winnow.Message) []*schema.Message {
	out := make([]*schema.Message, 0, len(messages))
	tools := map[string]string{} // For each id, this holds the tool of the newest call.
	for _, m := range messages {
		// Eino gives every result a message of its own, wherever repair has put it.
		var others []winnow.Part
		for _, part := range m.Parts {
			if part.Kind == winnow.KindResult {
				out = append(out, toolMessage(part, tools[part.ID]))
				continue
			}
			if part.Kind == winnow.KindCall {
				tools[part.ID] = part.Name
			}
			others = append(others, part)
		}
		if len(others) > 0 || len(m.Parts) == 0 {
			out = append(out, message(m, others))
		}
	}
	return out
}

func toolMessage(result winnow.Part, tool string) *schema.Message {
	original, ok := result.Data.(*schema.Message)
	if !ok {
		return schema.ToolMessage(result.Text, result.ID, schema.WithToolName(tool))
	}
	if samePart(result, resultOf(original)) {
		return original
	}
	cut := emptied(original)
	cut.Content = result.Text
	return cut
}

func message(m winnow.Message, parts []winnow.Part) *schema.Message {
	original, ok := m.Data.(*schema.Message)
	if !ok {
		original = &schema.Message{Role: schema.RoleType(m.Role)}
	}
	if slices.EqualFunc(parts, toWinnow(original).Parts, samePart) {
		return original
	}

	out := emptied(original)
	var content []winnow.Part
	reasons := false
	for _, part := range parts {
		if call, ok := part.Data.(*schema.ToolCall); ok {
			kept := *call
			kept.Extra = signed(call.Extra, part.Signature)
			out.ToolCalls = append(out.ToolCalls, kept)
		} else if part.Data == reasoningField {
			reasons = true
		} else {
			content = append(content, part)
		}
	}
	if !reasons {
		out.ReasoningContent = ""
		for _, key := range []string{claudeThinking, claudeSignature, openAIReasoning} {
			delete(out.Extra, key)
		}
	}
	setContent(out, original, content)
	return out
}

func samePart(a, b winnow.Part) bool {
	return a.Data == b.Data && a.Text == b.Text && a.Signature == b.Signature && len(a.Media) == len(b.Media)
}

// signed returns an Extra map that holds the given signature for Gemini. The signature differs from
// the old one only after the provider has refused that.
func signed(values map[string]any, signature string) map[string]any {
	if signature == extra(values, geminiSignature) {
		return values
	}
	values = maps.Clone(values)
	delete(values, geminiSignature)
	if signature != "" {
		values = with(values, geminiSignature, []byte(signature))
	}
	return values
}

// with sets a key in a map that the caller owns, which may be nil.
func with(values map[string]any, key string, value any) map[string]any {
	if values == nil {
		values = map[string]any{}
	}
	values[key] = value
	return values
}

// emptied returns a copy of m without its content and its calls.
func emptied(m *schema.Message) *schema.Message {
	out := *m
	out.Content, out.UserInputMultiContent, out.AssistantGenMultiContent, out.ToolCalls = "", nil, nil, nil
	out.MultiContent = nil
	out.Extra = maps.Clone(m.Extra)
	delete(out.Extra, digestKey)
	return &out
}

// setContent writes the parts in the form that the original has. Plain text stays
// plain when the digest joins it, because not every model takes a list of parts.
func setContent(out, original *schema.Message, parts []winnow.Part) {
	listed := len(original.UserInputMultiContent)+len(original.AssistantGenMultiContent)+len(original.MultiContent) > 0
	switch {
	case len(parts) == 0:
	case !listed && len(parts) == 1:
		out.Content, out.Extra = parts[0].Text, signed(out.Extra, parts[0].Signature)
	case !listed && len(parts) == 2:
		out.Content = parts[0].Text + digestGap + parts[1].Text
		out.Extra = with(out.Extra, digestKey, parts[1].Text)
	case len(original.MultiContent) > 0:
		out.MultiContent = list(parts, func(p *oldListPart) (*schema.ChatMessagePartType, *string) { return &p.Type, &p.Text })
	case out.Role == schema.Assistant:
		out.AssistantGenMultiContent = list(parts, func(p *schema.MessageOutputPart) (*schema.ChatMessagePartType, *string) { return &p.Type, &p.Text })
		for i, part := range parts {
			if entry := &out.AssistantGenMultiContent[i]; part.Kind == winnow.KindText {
				entry.Extra = signed(entry.Extra, part.Signature)
			}
		}
	default:
		out.UserInputMultiContent = list(parts, func(p *schema.MessageInputPart) (*schema.ChatMessagePartType, *string) { return &p.Type, &p.Text })
	}
	if listed && slices.ContainsFunc(parts, func(p winnow.Part) bool { return p.Kind == winnow.KindText }) {
		out.Content = original.Content
	}
}

// list converts parts to one of Eino's three kinds of list. The function fields returns pointers to
// the type and the text of an entry.
func list[P any](parts []winnow.Part, fields func(*P) (kind *schema.ChatMessagePartType, text *string)) []P {
	entries := make([]P, len(parts))
	for i, part := range parts {
		if source, ok := part.Data.(*P); ok {
			entries[i] = *source
		}
		if part.Kind == winnow.KindText {
			kind, text := fields(&entries[i])
			*kind, *text = schema.ChatMessagePartTypeText, part.Text
		}
	}
	return entries
}
