package plaintext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreRedacted(t *testing.T) {
	tail := strings.Repeat("aB3", 12)
	for _, secret := range []string{
		"sk-" + tail, "sk-ant-api03-" + tail, "sk_live_" + tail, "ghp_" + tail, "glpat-" + tail, "AIza" + tail,
		"xoxb-" + tail, "hf_" + tail, "AKIA" + strings.Repeat("A7", 8), "eyJ" + tail + ".eyJ" + tail + "." + tail,
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + tail + "\nx=\n-----END RSA PRIVATE KEY-----",
		"-----BEGIN PRIVATE" + " KEY-----\n" + tail,
	} {
		assert.Equal(t, "Set KEY=[redacted] here.", Redact("Set KEY="+secret+" here."))
		assert.Equal(t, `"one\n[redacted]"`, Redact(`"one\n`+secret+`"`), "after an escape in JSON")
	}
	assert.Equal(t, "Used Bearer [redacted] on postgres://app:[redacted]@db/x", Redact("Used Bearer "+tail+" on postgres://app:pw@db/x"))

	harmless := "Commit 3f786850e387550fdab836ed7e6dc881de23001b of task-" + tail + ", " +
		"sk-learn-compatible-estimator, http://localhost:8080/a@b and ssh://git@host/x."
	assert.Equal(t, harmless, Redact(harmless))
}
