package wire_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow/wire"
)

// longList returns a body of about 7 kB, whose messages follow a first one.
func longList(head, list, first string) []byte {
	var messages strings.Builder
	for i := range 40 {
		fmt.Fprintf(&messages, `, {"role":%q,"content":"%s"}`, []string{"assistant", "user"}[i%2], strings.Repeat(fmt.Sprint(i, " "), 50))
	}
	return fmt.Appendf(nil, `{%s%q:[%s%s]}`, head, list, first, messages.String())
}

func TestAChangeAnywhereInALongListIsNoticed(t *testing.T) {
	body := longList("", "messages", `{"role":"user","content":"Go."}`)
	kept := bytes.Clone(body)
	first, err := wire.Decode(kept, &wire.Options{ReadOnly: true})
	require.NoError(t, err)
	clear(kept)
	for at := 0; at < len(body); at += 13 {
		changed := bytes.Clone(body)
		changed[at] = 'x'
		requireNextIsDecode(t, requireNextIsDecode(t, first, changed, nil), body, nil)
	}
}

func TestWhatTheStartOfALongListSaysIsCarriedOver(t *testing.T) {
	for _, c := range []struct{ list, first string }{
		{"input", `{"type":"item_reference","id":"a"}`},
		{"messages", `{"role":"user","content":[{"type":"text","text":"Go.","cache_control":{"type":"ephemeral","ttl":"1h"}}]}`},
		{"messages", `{"role":"system","content":"Be brief.","clear_at":"next_user_message"}`},
		{"messages", `{"role":"assistant","content":"Action: search[ferry]"}`},
	} {
		b, err := wire.Decode([]byte(`{"input":"hi"}`), &wire.Options{ReadOnly: true})
		require.NoError(t, err)
		// The list moves, and the model and the format change around it.
		for _, head := range []string{"", "", `"model":"gpt-5",`, `"model":"gpt-4o",`, `"model":"claude-opus-4-5","system":"s",`, `"model":"claude-opus-4-5","system":"so",`, ""} {
			b = requireNextIsDecode(t, b, longList(head, c.list, c.first), nil)
		}
	}
}
