package history_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func metCorpus(t *testing.T, elem ...string) []byte {
	dir := os.Getenv("WINNOW_CORPUS")
	if dir == "" {
		t.Skip("WINNOW_CORPUS is not set")
	}
	data, err := os.ReadFile(filepath.Join(append([]string{dir}, elem...)...))
	require.NoError(t, err)
	return data
}

// metSample is an estimate beside what the provider reported.
type metSample struct {
	row                int
	model              string
	estimate, reported int
}

func (s metSample) percent() float64 { return 100 * (float64(s.estimate)/float64(s.reported) - 1) }

func (s metSample) String() string {
	return fmt.Sprintf("%s: %d for %d (%+.0f%%)", s.model, s.estimate, s.reported, s.percent())
}

func metEstimate(t *testing.T, body []byte, model string, reported int) metSample {
	b, err := wire.Decode(body, &wire.Options{Model: model})
	require.NoError(t, err)
	m := winnow.NewMeter(b.Prompt, nil)
	return metSample{model: b.Prompt.Model, estimate: m.Overhead() + m.Messages(b.Prompt.Messages...), reported: reported}
}

// metSummary returns the median of the absolute errors, and a line for the log.
func metSummary(samples []metSample) (float64, string) {
	var errs []float64
	var under, farUnder int
	for _, s := range samples {
		errs = append(errs, math.Abs(s.percent()))
		if s.percent() < 0 {
			under++
		}
		if s.percent() < -10 {
			farUnder++
		}
	}
	slices.Sort(errs)
	median := (errs[len(errs)/2] + errs[(len(errs)-1)/2]) / 2
	return median, fmt.Sprintf("%d rows, median error %.1f%%, %d under, %d by over 10%%", len(errs), median, under, farUnder)
}

func TestEstimatesAgainstReportedUsage(t *testing.T) {
	limits := map[winnow.Provider]float64{winnow.OpenAIChat: 5, winnow.OpenAIResponses: 5, winnow.Anthropic: 12, winnow.Gemini: 12}
	for _, format := range slices.Sorted(maps.Keys(limits)) {
		var all []metSample
		bySource, n := map[string][]metSample{}, 0
		for line := range bytes.Lines(metCorpus(t, "usage", string(format)+".jsonl")) {
			var row struct {
				Source, Model string
				Request       json.RawMessage
				Tokens        int      `json:"input_tokens"`
				Outside       []string `json:"outside_body"`
			}
			require.NoError(t, json.Unmarshal(line, &row))
			if n++; len(row.Outside) > 0 {
				continue
			}
			s := metEstimate(t, row.Request, row.Model, row.Tokens)
			s.row = n
			source, _, _ := strings.Cut(row.Source, "@")
			all, bySource[source] = append(all, s), append(bySource[source], s)
		}
		median, summary := metSummary(all)
		t.Logf("%s: %s", format, summary)
		assert.LessOrEqual(t, median, limits[format], format)
		for _, source := range slices.Sorted(maps.Keys(bySource)) {
			rest := slices.DeleteFunc(slices.Clone(all), func(s metSample) bool { return slices.Contains(bySource[source], s) })
			_, alone := metSummary(bySource[source])
			without, _ := metSummary(rest)
			t.Logf("  %s: %s; median without it %.1f%%", source, alone, without)
		}
		slices.SortStableFunc(all, func(a, b metSample) int { return a.estimate*b.reported - b.estimate*a.reported })
		for _, s := range all[:4] {
			t.Logf("  line %d, %v", s.row, s)
		}
	}
}

// What was reported for a transcript includes the system prompt, tools and
// reasoning that its file may lack, so the estimate may fall short by those.
func TestEstimatesOfLongSessions(t *testing.T) {
	checked := 0
	for line := range strings.Lines(string(metCorpus(t, "SOURCES.md"))) {
		cells := strings.Split(line, "|")
		if len(cells) != 14 {
			continue
		}
		name, model := strings.TrimSpace(cells[1]), strings.TrimSpace(cells[6])
		reported, err := strconv.Atoi(strings.TrimSpace(cells[11]))
		if err != nil {
			continue
		}
		body := metCorpus(t, "transcripts", name)
		s := metEstimate(t, body, model, reported)
		t.Logf("%s, %v", name, s)
		// Only a file that has its tools, or calls none, holds the whole request.
		b, err := wire.Decode(body, nil)
		require.NoError(t, err)
		if len(b.Prompt.Tools) > 0 || strings.TrimSpace(cells[10]) == "0" {
			checked++
			assert.GreaterOrEqual(t, s.estimate, reported, name)
			assert.Less(t, s.percent(), 25.0, name)
		}
	}
	assert.NotZero(t, checked)
}
