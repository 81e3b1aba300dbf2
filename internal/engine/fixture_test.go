package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

// fixture is the directory of a conversation that an earlier release stored.
// If a test of one fails, mend the code: the files are never written again.
type fixture string

// fixtureFacts is a fixture's facts.json.
type fixtureFacts struct {
	ID     string
	Policy winnow.Policy
	Ledger []winnow.Entry
	// Scale is the provider's count for request.json over the estimate.
	Scale float64
	// Note is pinned, and Summary is the model's.
	Note, Summary string
	// Ref is the reference of Archived.
	Ref, Archived string
}

func (f fixture) read(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join(string(f), name))
	require.NoError(t, err)
	return data
}

// open works on a copy, since a folder store writes locks and times as it reads.
func (f fixture) open(t *testing.T, model winnow.Summarizer) (conversation, fixtureFacts) {
	var facts fixtureFacts
	require.NoError(t, json.Unmarshal(f.read(t, "facts.json"), &facts))
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(string(f), "store"))))
	folder, err := store.NewFolder(dir)
	require.NoError(t, err)
	// The history is over this window, and far under the stored policy's trigger.
	c, err := winnow.New(2000, strategies.Staged{}, &winnow.Options{ID: facts.ID, Store: folder, Summarizers: winnow.Summarizers{Main: model}})
	require.NoError(t, err)
	return conversation{c, t}, facts
}

func (f fixture) send(t *testing.T, c conversation, name string) (winnow.Report, string) {
	body, err := wire.Decode(f.read(t, name), nil)
	require.NoError(t, err)
	res := c.fit(body.Prompt)
	sent, err := body.Encode(res.Messages)
	require.NoError(t, err)
	return res.Report, string(sent)
}

func (f fixture) check(t *testing.T, history string, after time.Duration) {
	model := &fakeModel{}
	c, facts := f.open(t, model)
	time.Sleep(time.Until(facts.Ledger[len(facts.Ledger)-1].Ended.Add(after)))

	report, sent := f.send(t, c, history)
	want := string(f.read(t, "request.json"))
	if content := gjson.Get(want, "messages.0.content"); history == "history.json" && content.IsArray() {
		// Format 1 sent the digest as a part of its own. The same words now share the user's string.
		const joint = `\n\n`
		first, second := content.Get("0.text").Raw, content.Get("1.text").Raw
		want = strings.Replace(want, content.Raw, first[:len(first)-1]+joint+second[1:], 1)
	}
	require.Equal(t, want, sent)
	assert.Contains(t, sent, facts.Note)
	assert.Contains(t, sent, facts.Summary)
	assert.Equal(t, winnow.Wait, report.Decision)
	assert.Empty(t, report.Warnings)
	assert.Zero(t, model.calls.Load())
	assert.Equal(t, facts.Policy, c.status().Policy)
	assert.Equal(t, facts.Ledger, c.ledger())
	request, err := wire.Decode(f.read(t, "request.json"), nil)
	require.NoError(t, err)
	meter := winnow.NewMeter(request.Prompt, nil)
	estimate := meter.Overhead() + meter.Messages(request.Prompt.Messages...)
	assert.InEpsilon(t, facts.Scale*float64(estimate), report.Before, 0.05, "the calibration holds, whatever the estimate has become")

	page, err := c.Recall(t.Context(), fmt.Sprintf(`{"ref":%q}`, facts.Ref))
	require.NoError(t, err)
	assert.Contains(t, page, facts.Archived)
	assert.NotContains(t, sent, facts.Archived)

	// The stored digest can still be read and edited.
	require.NoError(t, c.Unpin(t.Context(), facts.Note))
	_, sent = f.send(t, c, history)
	assert.NotContains(t, sent, facts.Note)
	assert.Contains(t, sent, facts.Summary)
}

func TestStateOfEveryVersionResumes(t *testing.T) {
	current := gjson.GetBytes(richState(t), "winnow").Int()
	require.Positive(t, current)
	for version := range current {
		f := fixture(filepath.Join("..", "..", "testdata", "state", fmt.Sprint("v", version+1)))
		// A harness hands in its full history, or the last request. The cache is
		// warm, or long gone.
		for _, history := range []string{"history.json", "request.json"} {
			for _, after := range []time.Duration{time.Second, 10_000 * time.Hour} {
				t.Run(fmt.Sprint(filepath.Base(string(f)), "/", history, "/", after), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { f.check(t, history, after) })
				})
			}
		}
	}
}
