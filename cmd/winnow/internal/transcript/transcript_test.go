package transcript

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/wire"
)

const user = `{"role":"user","content":"hé"}`

func TestEachShapeIsReadAndKept(t *testing.T) {
	for format, m := range map[winnow.Provider][3]string{
		winnow.OpenAIChat:      {`"messages"`, user, `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`},
		winnow.Anthropic:       {`"messages"`, user, `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`},
		winnow.OpenAIResponses: {`"input"`, `{"type":"custom_tool_call","call_id":"a","name":"f","input":"x"}`, user},
		winnow.Gemini:          {`"contents"`, `{"parts":[{"text":"hé"}]}`, `{"role":"model","parts":[{"text":"yes"}]}`},
	} {
		// A is the first message and B the second; the pair is the file, then the file without B.
		fill := strings.NewReplacer("KEY", m[0], "A", m[1], "B", m[2]).Replace
		for shape, files := range map[string][2]string{
			"body":              {`{KEY:[A,B],"n":1}`, `{KEY:[A],"n":1}`},
			"body with a type":  {`{"type":"create",KEY:[A,B]}`, `{"type":"create",KEY:[A]}`},
			"pretty, with CRLF": {"{\r\n KEY: [\r\n  A,\r\n  B\r\n ]\r\n}\r\n", "{\r\n KEY: [\r\n  A\r\n ]\r\n}\r\n"},
			"array":             {"\n[ A, B ]\n", "\n[ A ]\n"},
			"array with a mark": {"\ufeff[A,B]", "[A]"},
			"lines":             {"A\n\nB", "A\n"},
			"lines with CRLF":   {"\ufeffA\r\nB\r\n\r\n", "A\r\n"},
		} {
			for _, given := range []winnow.Provider{"", format} {
				f, err := Read(strings.NewReader(fill(files[0])), given)
				require.NoError(t, err, "%s %s", format, shape)
				assert.Equal(t, format, f.Conversations[0].Body.Prompt.Provider, shape)
				require.Len(t, f.Conversations[0].Body.Prompt.Messages, 2)
				for i, want := range files {
					out, err := f.Encode([][]winnow.Message{f.Conversations[0].Body.Prompt.Messages[:2-i]})
					require.NoError(t, err)
					assert.Equal(t, fill(want), string(out), "%s %s", format, shape)
				}
			}
		}
	}
}

func TestUTF16AsPowerShellSavesIt(t *testing.T) {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(user))
	require.NoError(t, err)
	f, err := Read(bytes.NewReader(saved), "")
	require.NoError(t, err)
	assert.Equal(t, "hé", f.Conversations[0].Body.Prompt.Messages[0].Parts[0].Text)
	out, err := f.Encode([][]winnow.Message{f.Conversations[0].Body.Prompt.Messages})
	require.NoError(t, err)
	assert.Equal(t, saved, out)
}

func TestErrorsPointIntoTheUsersFile(t *testing.T) {
	for _, c := range [][2]string{
		{" \n", "the input is empty"},
		{"PK\x03\x04", "it is a zip archive"},
		{"SQLite format 3\x00", "opencode export"},
		{"\x28\xb5\x2f\xfd", "it is compressed, and cannot be unpacked"},
		{"hello", "malformed JSON at line 1, column 1"},
		{`{"model":"m"}`, "unknown format"},
		{`[{"type":"custom_tool_call","call_id":"a","name":"f","input":"x"},{"role":"robot"}]`, "message 1 at line 1, column 67"},
		{user + "\n" + `{"role":"user",}` + "\n", "message 1: malformed JSON at line 2, column 16"},
		{`{"type":"ping"}` + "\n" + `{"type":"pong"}`, "none of its entries is a message"},
		{`[{"sessionId":"s","type":"user","message":"hi"}]`, "none of its entries is a message"},
		{`{"type":"summary","leafUuid":"u"}`, "holds no message that was sent to a model"},
		{`{"sessionId":"s","projectHash":"p","messages":[{"id":`, "malformed JSON at line 1, column 54"},
		{"\n" + `{"request":{"messages":[{"role":"robot"}]}}`, "the request at line 2: message 0 is not openai-chat"},
		{`{"messages":[]}` + "\n}\n}", "malformed JSON at line 2, column 1"},
		{"\ufeff{\"messages\":[\r\n" + user + ",]}", "message 1: malformed JSON at line 2, column 32"},
		{"[" + user + ",\n  {\"role\":\"robot\"}]", "message 1 at line 2, column 3 is not openai-chat"},
		{"[" + user + "\n", "malformed JSON at line 2, column 1"},
		{"[" + user + `], "x": 1`, "malformed JSON at line 1, column 33"},
		{user + "\n" + user + "\n{\"role\":\"user\",\"content\":\"cut\n" + user, "message 2: malformed JSON at line 3, column 30"},
		{user + "\n" + user + "\n\n" + user + "\n {\"role\":\"at byte 1\"}", `message 3 at line 5, column 2 is not openai-chat: its role is "at byte 1"`},
		{`[{"role":"tool","content":"x"},{"parts":[]}]`, "shapes of more than one"},
		{strings.Repeat("[", 1001), "nested more than 1000 deep at line 1, column 1001"},
		{`{"messages":` + strings.Repeat("[", 5000), "nested more than 1000 deep at line 1"},
	} {
		_, err := Read(strings.NewReader(c[0]), "")
		assert.ErrorContains(t, err, c[1])
	}
}

func TestTooManyMessagesAreRefusedAtTheFirstOverTheLimit(t *testing.T) {
	if os.Getenv("WINNOW_SOAK") == "" {
		t.Skip("WINNOW_SOAK is not set")
	}
	for _, text := range []string{strings.Repeat(user+"\n", history.MaxMessages+5), "[" + strings.Repeat("{},\n", history.MaxMessages+5)} {
		_, err := Read(strings.NewReader(text), "")
		assert.ErrorContains(t, err, "message 200000 at line 200001, column 1 is over the limit")
	}
	_, err := Read(strings.NewReader(strings.Repeat("{}\n", 1_000_001)), "")
	assert.ErrorContains(t, err, "over the limit of 1000000 records")
}

// endless counts the bytes that are asked of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestTooLongAnInputIsNotReadToItsEnd(t *testing.T) {
	if os.Getenv("WINNOW_SOAK") == "" {
		t.Skip("WINNOW_SOAK is not set")
	}
	var stream endless
	_, err := Read(&stream, "")
	require.ErrorContains(t, err, "128 MiB")
	assert.Equal(t, wire.MaxBytes+1, stream.read)
}

func TestTooLongAFileIsNotRead(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "huge.json"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(wire.MaxBytes+1))
	_, err = Read(file, "")
	require.ErrorContains(t, err, "128 MiB")
	at, err := file.Seek(0, io.SeekCurrent)
	require.NoError(t, err)
	assert.Zero(t, at, "a file is refused by its size")
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{user + "\r\n" + user, "[" + user + "]", "\ufeff" + `{"input":"hi"}`, `{"parts":[]}{"parts":[]}`} {
		f.Add([]byte(seed))
	}
	logs, err := filepath.Glob("testdata/*.json*")
	require.NoError(f, err)
	for _, path := range logs {
		seed, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Add([]byte(`{"request":{"messages":[` + user + `]}}` + "\n" + `{"messages":[` + user + `,{"role":"assistant","content":"a"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Read(bytes.NewReader(data), "")
		if err != nil {
			return
		}
		var all [][]winnow.Message
		for _, c := range file.Conversations {
			all = append(all, c.Body.Prompt.Messages)
		}
		out, err := file.Encode(all)
		require.NoError(t, err)
		if file.Origin.Kind == "" {
			require.Equal(t, data, out)
		}
		again, err := Read(bytes.NewReader(out), "")
		if err == nil && len(all) == 1 && len(again.Conversations) == 1 {
			require.Len(t, again.Conversations[0].Body.Prompt.Messages, len(all[0]))
		}
	})
}
