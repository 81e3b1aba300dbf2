package testkit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// Signed returns a handler that passes a request on to next only if it has an AWS Signature
// Version 4 made with the secret key. It does not check the time, and allows no query.
func Signed(secret string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		match := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
		if err != nil || match == nil || match[3] != signature(r, body, secret, match[1], match[2]) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, encode(object{"__type": "InvalidSignatureException", "message": "The request signature does not match."}))
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// authorization captures the scope, the names of the signed header fields and the signature.
var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=\w+/(\S+/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// pathEscapes escapes a path for the second time, as AWS does before it signs one.
var pathEscapes = strings.NewReplacer("%", "%25", ":", "%3A")

func signature(r *http.Request, body []byte, secret, scope, names string) string {
	var header strings.Builder
	for name := range strings.SplitSeq(names, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&header, "%s:%s\n", name, strings.Join(strings.Fields(value), " "))
	}
	request := fmt.Sprintf("%s\n%s\n\n%s\n%s\n%x", r.Method, pathEscapes.Replace(r.URL.EscapedPath()), &header, names, sha256.Sum256(body))
	message := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(request)))
	sum := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), message) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", sum)
}
