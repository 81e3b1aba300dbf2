package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDetailComesBackOnlyWithAutomaticRecall(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Contains(t, out.String(), "Automatic recall: false. The request holds the detail: false.")
	assert.Contains(t, out.String(), "Automatic recall: true. The request holds the detail: true.")
}
