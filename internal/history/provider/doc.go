// Package provider holds what differs between providers and their models: what each API requires of a
// request, how each family of models counts text and media, and what their prompt caches cost.
package provider
