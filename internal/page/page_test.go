package page

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/replay"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/wire"
)

const markup = `</script></title><!--<img src=x onerror=alert(1)><iframe>&amp;`

func compare(t *testing.T, name, raw string) *replay.Comparison {
	body, err := wire.Decode([]byte(raw), nil)
	require.NoError(t, err)
	c, err := replay.Compare(t.Context(), body, []replay.Strategy{
		{Name: "none", Compactor: strategies.NoCompact{}},
		{Name: "tiered", Compactor: strategies.Tiered{}},
		{Name: "staged", Compactor: strategies.Staged{}},
	}, replay.Settings{Window: 9000, Options: winnow.Options{Cache: winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}}}, replay.Watch{Changes: true})
	require.NoError(t, err)
	c.Name = name
	return c
}

// hostilePage has markup in its name, its model, a tool and the user's words. Its
// second transcript has nothing to draw.
func hostilePage(t *testing.T) (string, *replay.Comparison) {
	raw, err := os.ReadFile("../../testdata/anthropic.json")
	require.NoError(t, err)
	c := compare(t, markup, strings.NewReplacer(
		"House rules", markup, "Next: coupons", markup, `"grep"`, `"`+markup+`"`, "opus-5-5", "opus-5-5"+markup).Replace(string(raw)))
	var report replay.Report
	report.Add(c)
	report.Add(compare(t, "empty", `{"messages":[]}`))
	var html strings.Builder
	require.NoError(t, Write(&html, report))
	return html.String(), c
}

func TestPageStandsAloneAndHoldsNoTranscriptMarkup(t *testing.T) {
	html, _ := hostilePage(t)
	assert.Contains(t, html, "default-src 'none'")
	assert.Equal(t, 2, strings.Count(html, "</script>"))
	assert.NotRegexp(t, `<img|<iframe|<!--|<link|href=|url\(|@import|innerHTML`, html)
}

func TestPageWorksInABrowser(t *testing.T) {
	html, c := hostilePage(t)
	var seen struct {
		Errors, Backgrounds          []string
		Name, LastName, Kept         string
		Rungs, Bands, Curves, Markup int
		Previous                     int
		Walk                         []int
		Compactions                  map[string][]int
		Digests                      map[string]string
		Listed                       map[string]int
		Broken, Overflows            bool
	}
	require.NoError(t, json.Unmarshal(drive(t, html), &seen))

	assert.Empty(t, seen.Errors)
	assert.False(t, seen.Broken, "a figure is not a number")
	assert.False(t, seen.Overflows)
	assert.Equal(t, markup, seen.Name)
	assert.Contains(t, seen.Kept, markup)
	assert.Zero(t, seen.Markup)
	assert.Equal(t, "empty", seen.LastName)
	assert.Equal(t, len(winnow.Stages()), seen.Rungs)
	assert.GreaterOrEqual(t, seen.Bands, 6)
	assert.Equal(t, len(c.Runs), seen.Curves)
	assert.NotEqual(t, seen.Backgrounds[0], seen.Backgrounds[1])
	assert.Equal(t, []int{1, 1, 2, c.Runs[0].Calls, c.Runs[0].Calls}, seen.Walk)
	for _, run := range c.Runs {
		calls, last := []int{}, &replay.Change{}
		for _, r := range run.Requests {
			if r.Change != nil {
				calls, last = append(calls, r.Call), r.Change
			}
		}
		assert.Equal(t, calls, seen.Compactions[run.Strategy])
		assert.Equal(t, len(last.Parts), seen.Listed[run.Strategy], "each part is kept, cut or folded")
		if run.Strategy == "staged" {
			assert.Equal(t, last.Digest, seen.Digests[run.Strategy])
			assert.Equal(t, calls[len(calls)-2], seen.Previous)
		}
	}
}

// drive opens a page in Chromium with testdata/drive.js added, and returns what that saw.
func drive(t *testing.T, html string) []byte {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH, so the page's script is not tested")
	}
	require.NoError(t, err, "CI must have chromium")

	file, err := os.ReadFile("testdata/drive.js")
	require.NoError(t, err)
	script := strings.ReplaceAll(string(file), "\r\n", "\n")
	sum := sha256.Sum256([]byte(script))
	html = strings.Replace(html, "script-src ", "script-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"' ", 1)
	html = strings.Replace(html, "</body>", "<script>"+script+"</script></body>", 1)

	// Chromium's helpers can outlive it and write to the profile, which would fail t.TempDir.
	dir, err := os.MkdirTemp("", "page")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "page.html")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o600))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--enable-logging=stderr", "--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=1240,900", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, chromium, append(args, path)...)
	cmd.Stderr, cmd.WaitDelay = &log, 10*time.Second
	dom, err := cmd.Output()
	require.NoError(t, err, log.String())
	match := regexp.MustCompile(`<body data-seen="([^"]*)"`).FindSubmatch(dom)
	require.NotNil(t, match, "the script did not finish:\n%s", &log)
	seen, err := base64.StdEncoding.DecodeString(string(match[1]))
	require.NoError(t, err)
	return seen
}
