package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgentFinishesItsTaskThroughCompactions(t *testing.T) {
	files, err := newWorkspace()
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, run(t.Context(), &scriptedModel{}, files, &out))

	assert.Contains(t, out.String(), "microcompact")
	assert.NotContains(t, out.String(), "▼ :", "every compaction is the work of a stage")
	assert.Contains(t, out.String(), "Recalled from BUG.md: Invoice INV-2041 charged 32.98, and the accounts expect 32.97.")

	for search, want := range map[string]string{
		"Pct":                   "No match.",
		"due.Base.Percent(":     "tax.go:",
		"TestTaxIsRoundedOnce(": "shop_test.go:",
	} {
		found, err := files.grep(search)
		require.NoError(t, err)
		assert.Contains(t, found, want)
	}

	files.remove()
	assert.NoDirExists(t, files.root.Name())
}
