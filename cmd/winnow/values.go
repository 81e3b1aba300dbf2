package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/cmd/winnow/internal/transcript"
	"github.com/winnow/winnow/internal/plaintext"
)

// The functions in this file each read the value of one kind of flag.

func parseTokens(text string) (int, error) {
	digits, scale := strings.ToLower(text), 1.0
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits, scale = rest, 1e3
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits, scale = rest, 1e6
	}
	n, err := strconv.ParseFloat(digits, 64)
	// Without a suffix, a point could as well be a thousands separator.
	if n *= scale; err != nil || !(n >= 0 && n <= math.MaxInt32) || scale == 1 && strings.Contains(digits, ".") {
		return 0, errors.New("want a number of tokens, such as 64000, 200k or 1m")
	}
	return int(math.Round(n)), nil
}

func parseStrategies(text string) (chosen []replay.Strategy, err error) {
	all := allStrategies()
	for name := range strings.SplitSeq(text, ",") {
		named := func(s replay.Strategy) bool { return s.Name == strings.TrimSpace(name) }
		at := slices.IndexFunc(all, named)
		if at < 0 {
			return nil, errors.New("want none, sliding, tiered or staged")
		}
		if !slices.ContainsFunc(chosen, named) {
			chosen = append(chosen, all[at])
		}
	}
	return chosen, nil
}

func parseFormat(text string) (winnow.Provider, error) {
	f, ok := transcript.FormatNamed(winnow.Provider(text))
	if !ok {
		return "", errors.New("want " + plaintext.List(transcript.FormatNames(), "or"))
	}
	return f.Name, nil
}

func parseTarget(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
	if err != nil || n < 1 || n > 95 {
		return 0, errors.New("want a percentage from 1 to 95")
	}
	return n, nil
}

func parsePrice(text string) (float64, error) {
	price, err := strconv.ParseFloat(text, 64)
	if err != nil || !(price > 0 && price <= 100) {
		return 0, errors.New("want a multiple of the input price, above 0 and up to 100")
	}
	return price, nil
}

// parseURL does not quote the text in its errors, since a URL can hold a credential.
func parseURL(flagName, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("--%s: want an address such as http://localhost:11434/v1", flagName)
	}
	return u, nil
}

// parseListen takes a port alone to mean loopback, where package net would take it
// to mean every interface.
func parseListen(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return "", errors.New("want a port, or a host and a port such as 127.0.0.1:8787")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func parseHeaderName(text string) (string, error) {
	if !regexp.MustCompile(`^[\w.-]+$`).MatchString(text) {
		return "", errors.New("want the name of a header, such as " + proxy.IDHeader)
	}
	return text, nil
}
