package transcript

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/rawjson"
	"github.com/winnow/winnow/wire"
)

// The command opencode export writes a session as one object. Each message has parts, and a tool's part holds
// both the call and its result. Releases that had no database kept each of those objects in a file of its own.

func isOpencode(v rawjson.Value) bool {
	return strings.HasPrefix(v.Get("info").Get("id").Text(), "ses_") && v.Get("messages").IsArray()
}

func readOpencode(log []record) *session {
	s := newSession("opencode session", winnow.OpenAIChat, systemPrompt, toolSchemas)
	s.subAgent = log[0].Get("info").Get("parentID").Present()
	for _, r := range log {
		var messages []winnow.Message
		undone, from := false, r.Get("info").Get("revert").Get("messageID")
		for m := range r.Get("messages").Elements() {
			info := m.Get("info")
			switch undone = undone || from.Is(info.Get("id").Text()); {
			case undone:
				s.origin.leftOut[abandonedMessage]++
			case info.Get("summary").IsTrue():
				s.origin.leftOut[agentCompaction]++
			case info.Get("error").Present() && !info.Get("error").Get("name").Is("MessageAbortedError"):
				s.origin.leftOut[failedReply]++
			default:
				s.models[info.Get("modelID").Text()]++
				messages = append(messages, dated(timeOf(info.Get("time").Get("created")), opencodeMessages(m)...)...)
			}
		}
		s.addMessages("", rawjson.New(), s.withoutClosingReply(messages))
	}
	return s
}

// opencodeMessages returns what one message was sent as. A reply may have several steps, each with its results.
func opencodeMessages(m rawjson.Value) (messages []winnow.Message) {
	said := winnow.Message{Role: winnow.RoleUser}
	if m.Get("info").Get("role").Is("assistant") {
		said.Role = winnow.RoleAssistant
	}
	var results []winnow.Message
	for part := range m.Get("parts").Elements() {
		switch kind, state := part.Get("type").Text(), part.Get("state"); {
		case kind == "step-start" && said.Parts != nil:
			messages, said.Parts, results = append(append(messages, said), results...), nil, nil
		case kind == "tool":
			id := part.Get("callID").Text()
			said.Parts = append(said.Parts, callOf(id, part.Get("tool").Text(), state.Get("input")))
			results = append(results, resultOf(id, append(partsOf(state.Get("output", "error")), partsOf(state.Get("attachments"))...)))
		case part.Get("ignored").IsTrue() || part.Get("mime").Is("text/plain") || part.Get("mime").Is("application/x-directory"):
			// The content of such a file is in a text part beside it.
		case kind == "file" || part.Get("text").IsString():
			said.Parts = append(said.Parts, partsOf(part)...)
		}
	}
	return slices.Concat(messages, []winnow.Message{said}, results)
}

// isOpencodeStorage reports whether a folder is the one in which opencode kept its files.
func isOpencodeStorage(dir string) bool {
	return !slices.ContainsFunc([]string{"session", "message", "part"}, func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err != nil || !info.IsDir()
	})
}

// gatherOpencode returns the export of the session that has a file at storage/session/PROJECT/ID.json. The
// names of the files sort by time.
func gatherOpencode(storage, path string) (export string, err error) {
	size := 0
	read := func(path string) string {
		text, failure := os.ReadFile(path)
		if _, invalid := rawjson.Parse(string(text)); failure == nil && invalid != nil {
			failure = fmt.Errorf("%s: %w", path, locate(invalid, text))
		}
		if size += len(text); size > wire.MaxBytes {
			failure = errTooLong
		}
		err = cmp.Or(err, failure)
		return string(text)
	}
	list := func(kind, owner string, item func(path string) string) string {
		dir := filepath.Join(storage, kind, strings.TrimSuffix(filepath.Base(owner), ".json"))
		var items []string
		names, _ := fs.Glob(os.DirFS(dir), "*.json") // The pattern is valid.
		for i := 0; i < len(names) && err == nil; i++ {
			items = append(items, item(filepath.Join(dir, names[i])))
		}
		return rawjson.List(items...)
	}
	export = rawjson.New().Set("info", read(path)).Set("messages", list("message", path, func(message string) string {
		return rawjson.New().Set("info", read(message)).Set("parts", list("part", message, read)).String()
	})).String()
	return export, err
}
