package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
	"github.com/winnow/winnow/wire"
)

// bulky is a schema of about 1,000 tokens.
var bulky = `{"type":"object","description":"` + strings.Repeat("pear ", 1000) + `"}`

// list repeats a JSON value n times, with its number in place of each #.
func list(n int, value string) string {
	values := make([]string, n)
	for i := range values {
		values[i] = strings.ReplaceAll(value, "#", fmt.Sprint(i))
	}
	return strings.Join(values, ",")
}

// thousands returns the tokens in a body, to the nearest thousand.
func thousands(t *testing.T, body string) int {
	b, err := wire.Decode([]byte(body), nil)
	require.NoError(t, err)
	m := winnow.NewMeter(b.Prompt, tokens.O200k())
	return (m.Overhead() + m.Messages(b.Prompt.Messages...) + 500) / 1000
}

func TestAnthropicsDeferredToolsCountOnceLoaded(t *testing.T) {
	tools := list(5, `{"name":"crm_#","defer_loading":true,"input_schema":`+bulky+`,"input_examples":[{}]}`)
	reference := `{"type":"tool_reference","tool_name":"crm_#"}`
	for content, want := range map[string]int{
		`{"type":"text","text":"hi"}`:                                                                   0,
		`{"type":"tool_result","content":[` + list(2, reference) + `]}`:                                 2,
		`{"type":"tool_search_tool_result","content":{"tool_references":[` + list(3, reference) + `]}}`: 3,
		`{"type":"tool_addition","tool":{"type":"tool_reference","name":"crm_4"}}`:                      1,
		`{"type":"tool_removal","tool":{"type":"tool_reference","name":"crm_4"}}`:                       0,
		`{"type":"tool_result","content":[{"type":"tool_reference","tool_name":"other"}]}`:              0,
	} {
		assert.Equal(t, want, thousands(t, `{"tools":[`+tools+`],"messages":[{"role":"user","content":[`+content+`]}]}`), content)
	}
	assert.Equal(t, 5, thousands(t, `{"tools":[`+strings.ReplaceAll(tools, "true", "false")+`],"messages":[]}`))

	toolset := `{"type":"mcp_toolset","mcp_server_name":"crm","default_config":{"defer_loading":true},
		"configs":{"crm_1":{"defer_loading":false}},"tools":[` + list(5, `{"name":"crm_#","input_schema":`+bulky+`}`) + `]}`
	assert.Equal(t, 1, thousands(t, `{"system":"s","tools":[`+toolset+`],"messages":[]}`))
}

func TestOpenAIsDeferredToolsCountOnceLoaded(t *testing.T) {
	deferred := `{"type":"function","name":"crm_#","defer_loading":true,"parameters":` + bulky + `}`
	eager := `{"type":"function","name":"always","parameters":` + bulky + `}`
	tools := `"tools":[` + list(5, deferred) + `,{"type":"namespace","name":"crm","tools":[` + list(5, deferred) + `,` + eager + `]}]`
	assert.Equal(t, 1, thousands(t, `{`+tools+`,"input":"hi"}`))
	assert.Equal(t, 3, thousands(t, `{`+tools+`,"input":[{"type":"tool_search_output","execution":"server","tools":[`+list(2, deferred)+`]}]}`))
}

func TestCompactionFreesTheToolsThatOldStepsLoaded(t *testing.T) {
	steps := list(30, `{"role":"assistant","content":[{"type":"tool_use","id":"t#","name":"search","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"t#","content":[{"type":"tool_reference","tool_name":"crm_#"}]}]}`)
	tools := list(30, `{"name":"crm_#","defer_loading":true,"input_schema":`+bulky+`}`)
	b, err := wire.Decode([]byte(`{"model":"claude-sonnet-4-6","tools":[`+tools+`],"messages":[{"role":"user","content":"Tidy up."},`+steps+`]}`), nil)
	require.NoError(t, err)
	conversation, err := winnow.New(10_000, strategies.Staged{}, nil)
	require.NoError(t, err)
	res, err := conversation.Fit(t.Context(), b.Prompt)
	require.NoError(t, err)
	assert.Greater(t, res.Report.Before, 30_000)
	out, err := b.Encode(res.Messages)
	require.NoError(t, err)
	assert.Less(t, strings.Count(string(out), `"type":"tool_reference"`), 8)
}
