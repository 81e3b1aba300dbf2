package summarize

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/plaintext"
)

// statusError is the error for a response whose status is not a success.
type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("status %d %s", e.code, http.StatusText(e.code)))
	switch {
	case e.code/100 == 3:
		return text + ": the redirect is not followed; give the server's final address"
	case e.message != "":
		return text + ": " + e.message
	}
	return text
}

// objection returns what a server found wrong with a request, or "" if err is
// about anything else.
func objection(err error) string {
	if status, ok := errors.AsType[*statusError](err); ok {
		switch status.code {
		case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
			return status.message
		}
	}
	return ""
}

// errorMember returns the message in a body's "error", or "" if there is none.
func errorMember(body []byte) string {
	var reply struct{ Error any }
	if json.Unmarshal(body, &reply) != nil {
		return ""
	}
	switch e := reply.Error.(type) {
	case string:
		return e
	case map[string]any:
		if message, ok := e["message"].(string); ok {
			return message
		}
		if len(e) > 0 {
			return fmt.Sprint(e)
		}
	}
	return ""
}

// errorMessage returns what the body of a failure says. JSON is never quoted as it came, because
// an API key that is echoed with escapes in it would not be recognised and removed.
func errorMessage(body []byte) string {
	if message := errorMember(body); message != "" {
		return message
	}
	var value any
	switch {
	case json.Unmarshal(body, &value) == nil:
		return fmt.Sprint(value)
	case bytes.ContainsAny(body, "<{"): // This is a proxy's page, or half of a document.
		return ""
	}
	return strings.TrimSpace(string(body))
}

// withoutURL unwraps the error of net/http that quotes a URL with its query.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// secretName matches the header fields and query parameters that hold credentials.
var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|sig|pass|credential|code`)

// minUnnamedSecret is the length, in bytes, from which a value is treated as a credential even
// if its name does not suggest one.
const minUnnamedSecret = 12

// secrets returns the client's credentials in each form that a server might echo.
func (c Client) secrets(endpoint *url.URL) []string {
	found := []string{strings.TrimSpace(c.APIKey)}
	if user := endpoint.User; user != nil {
		password, _ := user.Password()
		found = append(found, cmp.Or(password, user.Username()),
			base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	add := func(name, value string) {
		if secretName.MatchString(name) || len(value) >= minUnnamedSecret {
			found = append(found, value)
		}
	}
	for name, values := range c.Header {
		for _, value := range values {
			// Splitting into words separates a token from "Bearer", and each cookie from the next.
			for word := range strings.FieldsSeq(value) {
				add(name, strings.TrimSuffix(word, ";"))
			}
		}
	}
	for pair := range strings.SplitSeq(endpoint.RawQuery, "&") {
		name, raw, _ := strings.Cut(pair, "=")
		add(name, raw)
		if value, err := url.QueryUnescape(raw); err == nil {
			add(name, value)
		}
	}
	for _, secret := range found {
		found = append(found, url.QueryEscape(secret))
	}
	return found
}

// maxMessage is about the longest error message, in bytes.
const maxMessage = 400

// printable turns a server's message into one short line that is safe for a log or a terminal.
// Secrets are removed before the line is shortened, so that half of one cannot remain.
func printable(message string, secrets []string) string {
	// Where one secret starts with another, the longer must match.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		// A server that needs no key is often given a dummy such as "x", which is in many words.
		if len(secret) >= 4 {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	message = plaintext.Line(strings.NewReplacer(pairs...).Replace(message), maxMessage)
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, message)
}
