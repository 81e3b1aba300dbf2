package replay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// seen is what testdata/drive.js saw of a page.
type seen struct {
	Errors, Clipped, Backgrounds, Opened, Reasons []string
	Top, About, Kept, Address                     string
	Totals, Scores                                [][]string
	Curves, Markup, Previous, TabsToDigest        int
	Walk                                          []int
	Runs                                          map[string]seenRun
	Broken, Overflows                             bool
}

// seenRun is what it saw of one strategy. The digest, the sizes and the parts are
// those of the last compaction.
type seenRun struct {
	Rungs              int
	Gone               map[int][]string
	Rings, Compactions []int
	Digest             string
	Sizes              [][2]int
	Listed             map[Fate]int
	Went               []string
}

func TestPageWorksInABrowser(t *testing.T) {
	html, report := hostilePage(t)
	c, overall := report.Transcripts[0], report.Summary()
	var first Report
	first.Add(c)

	widths := []int{1240, 390}
	for i, s := range drive(t, html, "#transcript=2&strategy=tiered&call=1", widths) {
		t.Run(fmt.Sprint(widths[i], "px"), func(t *testing.T) {
			assert.Empty(t, s.Errors)
			assert.False(t, s.Broken, "a figure is not a number")
			assert.False(t, s.Overflows)
			assert.Empty(t, s.Clipped)
			assert.Zero(t, s.Markup)
			assert.Contains(t, s.About, markup)
			assert.Contains(t, s.Kept, markup)

			for _, sentence := range append(overall.Verdict, report.Settings...) {
				assert.Contains(t, s.Top, sentence)
			}
			assert.Equal(t, overall.Table, s.Totals)
			assert.Equal(t, first.Summary().Table, s.Scores)
			assert.Equal(t, len(c.Runs), s.Curves)
			assert.Contains(t, s.Reasons[0], "staged does not act below")
			assert.Contains(t, s.Reasons[1], "over the limit of 50, because of "+report.Transcripts[2].Runs[3].Overflow.What)

			assert.Equal(t, []string{"2. empty.json", "tiered", "Tokens in each request, with tiered", "1"}, s.Opened, "the address sets the controls and the data")
			assert.Equal(t, fmt.Sprintf("#transcript=1&strategy=staged&call=%d", s.Previous), s.Address)
			assert.Equal(t, []int{1, 1, 2, c.Runs[0].Calls, c.Runs[0].Calls}, s.Walk)
			assert.NotEqual(t, s.Backgrounds[0], s.Backgrounds[1])
			assert.InDelta(t, 6, s.TabsToDigest, 4)

			for _, run := range c.Runs {
				checkRun(t, c, run, s.Runs[run.Strategy])
			}
			staged := s.Runs["staged"].Compactions
			assert.Equal(t, staged[len(staged)-2], s.Previous)
			assert.NotEmpty(t, s.Runs["sliding"].Gone)
			assert.NotEmpty(t, s.Runs["tiered"].Went)
		})
	}
}

// TestPageKeepsTheReadersPlace has testdata/revisit.js use a page in a frame, which it can reload.
func TestPageKeepsTheReadersPlace(t *testing.T) {
	tool := "mcp__" + strings.Repeat("very_long_", 8) + "name"
	messages := steps(60)
	for i := 1; i < len(messages); i += 2 {
		messages[i].Parts[0].Name = tool
		messages[i+1].Parts[0].Text = strings.Repeat("x", i%7) + strings.Repeat("👩‍👩‍👧", 8) + messages[i+1].Parts[0].Text
	}
	raw, err := decode(t, []byte(`{"messages":[]}`)).Encode(messages)
	require.NoError(t, err)
	var report Report
	for i, window := range []int{7000, 20, 1_000_000} {
		report.Add(comparePage(t, fmt.Sprint(i, ".json"), string(raw), window))
	}
	script, err := os.ReadFile("testdata/revisit.js")
	require.NoError(t, err)

	// The browser gives up its document once that has loaded, which an image delays until the script is done.
	done, finish := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			assert.NoError(t, WritePage(w, report))
		case "/wait":
			<-done.Done()
		case "/done":
			finish()
		default:
			fmt.Fprintf(w, `<!doctype html><meta charset="utf-8"><body><img src="/wait"><script>%s</script>`, script)
		}
	}))
	defer server.Close()
	defer finish()

	var all [2]struct {
		Error, Opened, Chosen, Back, TooSmall, Marks, NeverActs, Tool string
		Columns, Themes                                               []string
		Calls                                                         []int
		Removed, Moved, Steps                                         int
		Scrolls                                                       []float64
		ToolClipped, SplitEmoji                                       bool
	}
	dom, log := openInChromium(t, server.URL)
	require.NoError(t, json.Unmarshal(whatWasSeen(t, dom, log, 1)[0], &all))
	for _, s := range all {
		require.Empty(t, s.Error)
		assert.Contains(t, s.Chosen, "1.json")
		assert.Equal(t, s.Opened, s.Back, "Back returns to the report as it opened")
		assert.Regexp(t, `Nothing fits.*because of the opening`, s.TooSmall)
		assert.Positive(t, s.Removed)
		assert.Equal(t, []int{7, 7, 7, 7}, s.Calls, "another strategy shows the same call")
		assert.Positive(t, s.Scrolls[0])
		assert.Zero(t, s.Scrolls[1], "a new digest opens at its start")
		assert.Greater(t, s.Steps, 10)
		assert.Zero(t, s.Moved, "a button moved under the pointer")
		assert.NotEqual(t, s.Themes[0], s.Themes[1])
		assert.Equal(t, s.Themes[1], s.Themes[2], "a reload keeps the theme")
		assert.Contains(t, s.Tool, tool)
		assert.False(t, s.ToolClipped)
		assert.Subset(t, s.Columns, []string{"call", "part", "tokens"})
		assert.Contains(t, s.Marks, "[…] stands for")
		assert.False(t, s.SplitEmoji)
		assert.NotRegexp(t, `\b(ring|tick|compactions)\b`, s.NeverActs)
	}
}

// whatWasSeen returns each of the n values that scripts left in a document.
func whatWasSeen(t *testing.T, dom []byte, log string, n int) (values [][]byte) {
	matches := regexp.MustCompile(`data-seen="([^"]*)"`).FindAllSubmatch(dom, -1)
	require.Len(t, matches, n, "the script did not finish:\n%s", log)
	for _, match := range matches {
		raw, err := base64.StdEncoding.DecodeString(string(match[1]))
		require.NoError(t, err)
		values = append(values, raw)
	}
	return values
}

func checkRun(t *testing.T, c *Comparison, run Run, s seenRun) {
	assert.Equal(t, len(run.Thresholds), s.Rungs)
	gone, calls := map[int][]string{}, []int{}
	var last Call
	for _, r := range run.Requests {
		if r.Gone != nil {
			gone[r.Call] = r.Gone
		}
		if r.Change != nil {
			calls, last = append(calls, r.Call), r
		}
	}
	assert.Equal(t, gone, s.Gone, "a click on a tick lists all that its call lacked")
	assert.Equal(t, calls, s.Rings)
	assert.Equal(t, calls, s.Compactions)
	if last.Change == nil {
		return
	}
	if last.Change.Digest != "" {
		assert.Equal(t, last.Change.Digest, s.Digest)
	}
	var sum [2]int
	for _, row := range s.Sizes[:len(s.Sizes)-1] {
		sum = [2]int{sum[0] + row[0], sum[1] + row[1]}
	}
	assert.Equal(t, [2]int{last.Before, last.Tokens}, sum)
	assert.Equal(t, sum, s.Sizes[len(s.Sizes)-1])

	listed, cuts := map[Fate]int{}, 0
	for _, move := range last.Change.Moves {
		if listed[move.Fate]++; move.Cut != nil {
			assert.Contains(t, s.Went[cuts], c.Cuts[*move.Cut].Went.Start)
			cuts++
		}
	}
	assert.Equal(t, listed, s.Listed)
}

// drive opens a page in Chromium, in a frame of each width, with testdata/drive.js
// added. It uses frames because a window cannot be made as narrow as a phone.
func drive(t *testing.T, html, fragment string, widths []int) []seen {
	file, err := os.ReadFile("testdata/drive.js")
	require.NoError(t, err)
	script := strings.ReplaceAll(string(file), "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	html = strings.Replace(html, "script-src ", "script-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"' ", 1)
	html = strings.Replace(html, "</body>", "<script>"+script+"</script></body>", 1)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/page" {
			_, _ = io.WriteString(w, html)
			return
		}
		for _, width := range widths {
			fmt.Fprintf(w, `<iframe width="%d" height="800" src="/page%s"></iframe>`, width, fragment)
		}
	}))
	defer server.Close()

	dom, log := openInChromium(t, server.URL)
	all := make([]seen, len(widths))
	for i, raw := range whatWasSeen(t, dom, log, len(widths)) {
		require.NoError(t, json.Unmarshal(raw, &all[i]))
	}
	return all
}

// openInChromium returns the document at a URL once it has loaded, and the browser's log.
func openInChromium(t *testing.T, url string) (dom []byte, log string) {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH, so the page's script is not tested")
	}
	require.NoError(t, err, "CI must have chromium")

	// Chromium's child processes can outlive it and write to the profile, which would fail t.TempDir.
	profile, err := os.MkdirTemp("", "page")
	require.NoError(t, err)
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--enable-logging=stderr", "--user-data-dir=" + profile, "--window-size=1300,900", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It will not start as root otherwise.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, chromium, append(args, url)...)
	cmd.Stderr, cmd.WaitDelay = &stderr, 10*time.Second
	dom, err = cmd.Output()
	require.NoError(t, err, stderr.String())
	return dom, stderr.String()
}
