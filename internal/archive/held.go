package archive

import (
	"context"
	"errors"
	"strings"

	"github.com/winnow/winnow/llm"
)

// TextsOf returns all that could be archived of messages, by reference.
func TextsOf(messages []llm.Message) map[string]string {
	texts := make(map[string]string, len(messages))
	for i := range messages {
		for _, p := range messages[i].Parts {
			texts[Ref(p.Text)] = p.Text
			for _, media := range p.Media {
				text := MediaText(media)
				texts[Ref(text)] = text
			}
		}
	}
	return texts
}

// CitedIn returns the references that the stubs and the digest in messages may cite. A reply is left out,
// because a model that once asked for a text does not make that text part of the history.
func CitedIn(messages []llm.Message) map[string]bool {
	cited := map[string]bool{}
	notHex := func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }
	for i := range messages {
		for _, p := range messages[i].Parts {
			if cited[p.Ref] = true; messages[i].Role != llm.RoleAssistant {
				for word := range strings.FieldsFuncSeq(p.Text, notHex) {
					if len(word) == RefLen {
						cited[word] = true
					}
				}
			}
		}
	}
	return cited
}

// Lines returns some catalog pages and all their ancestors, by reference. It reports whether they are
// complete, and so list all that those compactions archived.
func (s *Shelf) Lines(ctx context.Context, newest ...string) (pages map[string]CatalogPage, complete bool, _ error) {
	pages, complete = map[string]CatalogPage{}, true
	for _, ref := range newest {
		for _, seen := pages[ref]; ref != "" && !seen; _, seen = pages[ref] {
			text, err := "", ErrNotFound
			if ref != Unknown {
				text, err = s.Get(ctx, ref)
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, false, err
			}
			page, err := DecodePage(text)
			complete = complete && err == nil
			pages[ref], ref = page, page.Parent
		}
	}
	return pages, complete, nil
}
