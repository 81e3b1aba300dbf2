package replay

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

const markup = `</script></title><!--<img src=x onerror=alert(1)><iframe>&amp;`

func comparePage(t *testing.T, name, raw string, window int) *Comparison {
	body, err := wire.Decode([]byte(raw), nil)
	require.NoError(t, err)
	c, err := Compare(t.Context(), body, []Strategy{
		{Name: "none", Compactor: strategies.NoCompact{}},
		{Name: "sliding", Compactor: strategies.SlidingWindow{}},
		{Name: "tiered", Compactor: strategies.Tiered{}},
		{Name: "staged", Compactor: strategies.Staged{}},
	}, Settings{Window: window, Options: winnow.Options{Cache: winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}}}, Watch{Changes: true})
	require.NoError(t, err)
	c.Name = name
	return c
}

// hostilePage returns a page of three transcripts. The first has markup in its
// name, its model, a tool and the user's words. The second has nothing to draw,
// and the third fits no request.
func hostilePage(t *testing.T) (string, Report) {
	raw, err := os.ReadFile("../../../../testdata/anthropic.json")
	require.NoError(t, err)
	hostile := strings.NewReplacer("House rules", markup, "Next: coupons", markup, `"grep"`, `"`+markup+`"`, "opus-5-5", "opus-5-5"+markup)
	report := Report{Settings: []string{"window 9,000", "summaries by " + markup}}
	report.Add(comparePage(t, markup, hostile.Replace(string(raw)), 9000))
	report.Add(comparePage(t, "logs/empty.json", `{"messages":[]}`, 9000))
	report.Add(comparePage(t, "logs/"+strings.Repeat("long", 30)+".json", `{"messages":[{"role":"user","content":"`+strings.Repeat("word ", 99)+`"}]}`, 50))
	var html strings.Builder
	require.NoError(t, WritePage(&html, report))
	return html.String(), report
}

func TestPageStandsAloneAndHoldsNoTranscriptMarkup(t *testing.T) {
	html, _ := hostilePage(t)
	assert.Contains(t, html, "default-src 'none'")
	assert.Equal(t, 2, strings.Count(html, "</script>"))
	assert.NotRegexp(t, `<img|<iframe|<!--|<link|href=|url\(|@import|innerHTML`, html)
}

func TestLabelsKeepWhatTellsPathsApart(t *testing.T) {
	assert.Equal(t, []string{"a.json", "1/full.jsonl", "x/2/full.jsonl", "y/2/full.jsonl", "same", "same"},
		labels([]string{"/logs/x/a.json", "/logs/x/1/full.jsonl", "/logs/x/2/full.jsonl", "/logs/y/2/full.jsonl", "same", "same"}))
}

func TestNoPieceOfACredentialIsInAReport(t *testing.T) {
	// The texts have no spaces and grow by a few bytes each, so that some cut of each kind falls inside a credential.
	key, password := "sk-ant-api03-Zq1Xw2Cv3Bn4Ml5Kj6Hg7Fd8Sa9Po0", "Uy7Tr6Ew5Qa4Zs3Xd2"
	messages := []winnow.Message{winnow.User("Deploy.")}
	for i := range 40 {
		id, text := fmt.Sprint("call_", i), strings.Repeat("-", 3*i)+strings.Repeat(`,"`+key+`","password":"`+password+`"`, 20)
		if i%10 == 9 {
			messages = append(messages, winnow.User(text))
		}
		messages = append(messages, winnow.Assistant("", winnow.Call(id, "login", `{"with":"`+password+`"}`)), winnow.ToolResult(id, text))
	}
	raw, err := decode(t, []byte(`{"model":"`+key+`","messages":[]}`)).Encode(messages)
	require.NoError(t, err)
	var report Report
	report.Add(comparePage(t, "a.json", string(raw), 6000))
	require.NotEmpty(t, report.Transcripts[0].Cuts)
	var html strings.Builder
	require.NoError(t, WritePage(&html, report))
	for _, secret := range []string{key[len("sk-ant-api03-"):], password} {
		for i := range len(secret) - 5 {
			require.False(t, strings.Contains(html.String(), secret[i:i+6]), "the page holds %q", secret[i:i+6])
		}
	}
}
