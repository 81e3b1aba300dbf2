package transport

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/winnow/winnow/transport/internal/sessions"
)

// CallerOf returns the name of a request's caller, for [Transport.Open] and its kin. That is what
// [Options.Caller] returns or, failing that, a hash of the request's host and credentials.
func (t *Transport) CallerOf(req *http.Request) string { return t.addressOf(req).Name() }

// addressOf returns who sends a request, and under what id.
func (t *Transport) addressOf(req *http.Request) sessions.Address {
	id, host := nameIn(req.Context()).id, sessions.Host{URL: strings.ToLower(req.URL.Host), Header: req.Host}
	if t.opts.Caller != nil {
		if caller := t.opts.Caller(req); caller != "" {
			at := sessions.ByName(caller, id)
			at.Host = host
			return at
		}
	}
	found := slices.Concat(credentials(req.Header), credentials(req.URL.Query()))
	if len(found) == 0 {
		// Cookies count only if there is no key. Beside a key they are a load balancer's, and they change by themselves.
		found = req.Header.Values("Cookie")
	}
	scope := sessions.ScopeOf(append([]string{"credentials", host.URL, host.Header, req.URL.User.String()}, found...)...)
	return sessions.Address{Scope: scope, ID: id, ByCredentials: true, Host: host}
}

// credentials returns the names and values of the fields that say who is calling.
func credentials(fields map[string][]string) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if lower := strings.ToLower(name); isCredential(lower) {
			for _, value := range fields[name] {
				found = append(found, lower, value)
			}
		}
	}
	return found
}

// isCredential reports whether a field says who is calling. It goes by the words in the field's
// name, because gateways make up names of their own.
func isCredential(name string) bool {
	// All of Portkey's headers have "key" in their prefix, and some of them change at each request.
	name = strings.TrimPrefix(name, "x-portkey-")
	has := func(word string) bool { return strings.Contains(name, word) }
	return !has("idempotency") && slices.ContainsFunc(credentialWords, has)
}

var credentialWords = []string{
	"auth", "key", "token", "secret", "credential", "password", "jwt",
	"organization", "project", "workspace", "account", "tenant",
}
