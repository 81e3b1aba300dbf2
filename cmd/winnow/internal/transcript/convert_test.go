package transcript

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func sample(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func readText(t *testing.T, text string) *File {
	f, err := Read(strings.NewReader(text), "")
	require.NoError(t, err, text)
	return f
}

func TestAChatGPTExportGivesTheBranchThatEachConversationShows(t *testing.T) {
	f := readText(t, sample(t, "chatgpt.json"))
	require.Len(t, f.Conversations, 2)
	first, second := f.Conversations[0], f.Conversations[1]
	assert.Equal(t, []string{"#1 Ferry times", "#2 Tides moon", "gpt-4o"}, []string{first.Label, second.Label, first.Body.Prompt.Model})
	assert.Equal(t, []string{
		"system: Be brief.", "user: media | Why is the ferry timetable an hour out?", "assistant: call 5", "tool: 5=UTC\nExit 0.", "assistant: Summer time.",
	}, bodyOutline(t, first.Body))
	assert.Equal(t, []string{"user: Read this.", "assistant: call 2", "tool: 2=A table.", "assistant: High at noon."}, bodyOutline(t, second.Body))
	assert.Equal(t, "read 1 ChatGPT export, leaving out 1 message on an abandoned branch and 1 thought summary", f.Origin.Notes(1)[0])

	alone := readText(t, gjson.Get(sample(t, "chatgpt.json"), "1").Raw)
	assert.Equal(t, bodyOutline(t, second.Body), bodyOutline(t, alone.Conversations[0].Body))
}

func TestLangChainsMessagesAreReadInEveryForm(t *testing.T) {
	classes := map[string]string{"system": "SystemMessage", "human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage", "function": "FunctionMessage"}
	for _, form := range []string{`FIELDS`, `{"type":"TYPE","data":FIELDS}`, `{"lc":1,"type":"constructor","id":["langchain_core","messages","CLASS"],"kwargs":FIELDS}`} {
		var messages []string
		for _, m := range gjson.Parse(sample(t, "langchain.json")).Array() {
			kind := m.Get("type").Str
			class, ok := classes[kind]
			if !ok {
				class = kind
			}
			messages = append(messages, strings.NewReplacer("FIELDS", m.Raw, "TYPE", kind, "CLASS", class).Replace(form))
		}
		list := "[" + strings.Join(messages, ",") + "]"
		for _, text := range []string{list, "[" + list + "]", strings.Join(messages, "\n"), `{"messages":` + list + `}`, `{"values":{"messages":` + list + `}}`} {
			f := readText(t, text)
			require.Len(t, f.Conversations, 1)
			assert.Equal(t, "gpt-4o", f.Conversations[0].Body.Prompt.Model)
			assert.Equal(t, []string{
				"system: Be brief.", task + " | media", "assistant: reasoning | call c1", "tool: c1=package clock", "assistant: call zone", "tool: zone=UTC", "assistant: Summer time.",
			}, bodyOutline(t, f.Conversations[0].Body))
		}
	}
}

func TestMessagesKeepTheirDates(t *testing.T) {
	const date = `"timestamp":"2026-03-29T08:00:00Z"`
	for _, text := range []string{
		sample(t, "pi.jsonl"), sample(t, "opencode.json"), sample(t, "chatgpt.json"), with(date, claude("u1 - one")),
		`{` + date + `,"type":"response_item","payload":{"role":"user","content":"one"}}`,
		`{"sessionId":"s","projectHash":"p"}{` + date + `,"type":"user","content":"one"}`,
	} {
		messages := readText(t, text).Conversations[0].Body.Prompt.Messages
		assert.Equal(t, time.Date(2026, 3, 29, 8, 0, 0, 0, time.UTC), messages[len(messages)-1].Time, text)
	}
}

func TestAFolderOfOpencodesFilesAndOfCompressedLogs(t *testing.T) {
	dir, export, log := t.TempDir(), gjson.Parse(sample(t, "opencode.json")), sample(t, "codex.jsonl")
	write := func(path, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o600))
	}
	write("storage/session/global/ses_1.json", export.Get("info").Raw)
	for i, m := range export.Get("messages").Array() {
		write(fmt.Sprintf("storage/message/ses_1/msg_%d.json", i), m.Get("info").Raw)
		for j, part := range m.Get("parts").Array() {
			write(fmt.Sprintf("storage/part/msg_%d/prt_%d.json", i, j), part.Raw)
		}
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(log))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	write("a.jsonl.gz", zipped.String())
	write("b.jsonl.zst", string(zstd.EncodeTo(nil, []byte(log))))

	paths, err := Find(dir)
	require.NoError(t, err)
	require.Len(t, paths, 3)
	for i, same := range []string{log, log, export.Raw} {
		f, err := OpenFound(paths[i], "")
		require.NoError(t, err)
		assert.Equal(t, bodyOutline(t, readText(t, same).Conversations[0].Body), bodyOutline(t, f.Conversations[0].Body))
	}
	write("b.jsonl", log)
	_, err = OpenFound(paths[1], "")
	assert.ErrorContains(t, err, "also there unpacked")
}
