package summary

import (
	"regexp"
	"strings"
)

// secrets matches credentials that have a well-known shape. What the first or
// second group captures is a label, and stays. Mere randomness is not enough:
// hashes and ids are among the things that a summary must keep.
var secrets = regexp.MustCompile(strings.Join([]string{
	`(\b[a-z][a-z0-9+]*://[^\s:/@]*:)[^\s/@]+@`, // a password in a URL
	`((?i:\bbearer |\bauthorization: basic |aws_secret_access_key\W{1,4}))[\w.~+/=-]{20,}`,
	`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:-?[^-])*-----END [A-Z ]*-----|(?:\s+[\w+/=]{16,})*)`,
	`\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})`, // Anthropic, OpenAI and their like
	`\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}`,                             // Stripe
	`\b(?:gh[pousr]_|github_pat_)\w{30,}`,
	`\bglpat-[\w-]{20,}`,
	`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,       // AWS
	`\b(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}`, // Google
	`\bxox[abeprs]-[\w-]{16,}`,            // Slack
	`\b(?:hf_|npm_|gsk_|xai-)[A-Za-z0-9]{30,}`,
	`\bpypi-AgE[\w-]{30,}`,
	`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`, // a JSON web token
}, "|"))

func redact(text string) string {
	return secrets.ReplaceAllStringFunc(text, func(secret string) string {
		labels := secrets.FindStringSubmatch(secret)
		if labels[1] != "" {
			return labels[1] + "[redacted]@"
		}
		return labels[2] + "[redacted]"
	})
}
