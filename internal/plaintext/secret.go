package plaintext

import (
	"regexp"
	"slices"
	"strings"
)

// shape is one well-known kind of credential. Every match of its pattern starts with one of its prefixes.
// If the pattern has a group, only that is secret, and the rest is a label.
type shape struct {
	prefixes []string
	pattern  *regexp.Regexp
}

func shapeOf(prefixes, pattern string) shape {
	return shape{strings.Fields(prefixes), regexp.MustCompile("^(?:" + pattern + ")")}
}

var shapes = []shape{
	shapeOf("://", `://[^\s:/@]{0,200}:([^\s/@]{1,200})@`), // a password in a URL
	shapeOf("Bearer bearer BEARER", `(?i:bearer) ([\w.~+/=-]{20,})`),
	shapeOf("Authorization authorization", `(?i:authorization: basic) ([\w.~+/=-]{20,})`),
	shapeOf("aws_secret AWS_SECRET", `(?i:aws_secret_access_key)\W{1,4}([\w.~+/=-]{20,})`),
	shapeOf("-----BEGIN", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:-?[^-])*-----END [A-Z ]*-----|(?:(?:\s|\\n)+[\w+/=]{16,})*)`),
	shapeOf("sk-", `sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})`), // Anthropic, OpenAI and their like
	shapeOf("sk_ rk_", `[sr]k_(?:live|test)_[A-Za-z0-9]{16,}`),                         // Stripe
	shapeOf("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `(?:gh._|github_pat_)\w{30,}`),
	shapeOf("glpat-", `glpat-[\w-]{20,}`),
	shapeOf("AKIA ASIA", `A[KS]IA[A-Z0-9]{16}\b`),                      // AWS
	shapeOf("AIza ya29. GOCSPX-", `(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}`), // Google
	shapeOf("xox", `xox[abeprs]-[\w-]{16,}`),                           // Slack
	shapeOf("hf_ npm_ gsk_ xai-", `\w+?[_-][A-Za-z0-9]{30,}`),
	shapeOf("pypi-AgE", `pypi-AgE[\w-]{30,}`),
	shapeOf("eyJ", `eyJ[\w-]{8,1000}\.eyJ[\w-]{8,}\.[\w-]*`), // a JSON web token
}

// starts tells by two bytes whether any prefix can begin there. Trying the patterns at every
// position instead would take longer than all the rest of a compaction.
var starts = func() (table [128][128]bool) {
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			table[prefix[0]][prefix[1]] = true
		}
	}
	return table
}()

// Redact returns text with "[redacted]" in place of each credential of a well-known shape. Mere randomness
// is not enough, because hashes and ids are among the things that must be kept.
//
// It is for text that goes back to the agent's own model, which may need a password to do its work. Text
// for anyone else goes through [Secrets.Hide].
func Redact(text string) string { return RedactPiece(text, 0, len(text)) }

// RedactPiece is Redact for text[start:end]. It also removes what the piece holds of a credential that
// starts before it or ends after it.
func RedactPiece(text string, start, end int) string {
	// No credential is nearly this long, so a piece of a huge text need not wait for a scan of it all.
	const reach = 64 << 10
	return withoutSecrets(text, start, end, shapedSecrets(text, max(start-reach, 0), end))
}

// secretAt holds the bounds of a secret in a text.
type secretAt struct{ from, to int }

// withoutSecrets returns text[start:end] with the secrets redacted. They must be sorted, and may overlap.
func withoutSecrets(text string, start, end int, secrets []secretAt) string {
	var out strings.Builder
	copied := start
	for _, s := range secrets {
		if s.to <= copied || s.from >= end {
			continue
		}
		if s.from > copied || copied == start {
			out.WriteString(text[copied:max(s.from, copied)] + "[redacted]")
		}
		copied = min(s.to, end)
	}
	if copied == start {
		return text[start:end]
	}
	return out.String() + text[copied:end]
}

// shapedSecrets finds the credentials of well-known shapes that begin in text[start:end].
func shapedSecrets(text string, start, end int) (found []secretAt) {
	for i := start; i < end && i+1 < len(text); i++ {
		if a, b := text[i], text[i+1]; a|b >= 128 || !starts[a][b] || inWord(text, i) {
			continue
		}
		if from, to, ok := match(text[i:]); ok {
			found = append(found, secretAt{i + from, i + to})
			i += to - 1
		}
	}
	return found
}

// inWord reports whether position i is in the middle of a word. The letter of an escape such as \n
// is no part of the word after it.
func inWord(text string, i int) bool {
	return i > 0 && i < len(text) && isWordByte(text[i]) && isWordByte(text[i-1]) && (i < 2 || text[i-2] != '\\')
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// match returns the bounds of the secret in a credential with which text starts.
func match(text string) (from, to int, found bool) {
	for _, s := range shapes {
		if !slices.ContainsFunc(s.prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) }) {
			continue
		}
		if at := s.pattern.FindStringSubmatchIndex(text); at != nil {
			return at[len(at)-2], at[len(at)-1], true
		}
	}
	return 0, 0, false
}
