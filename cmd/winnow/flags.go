package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/replay"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/summarize"
	"github.com/winnow/winnow/tokens"
)

// config is what the arguments ask for.
type config struct {
	verb       string
	paths      []string
	format     winnow.Provider
	strategies []replay.Strategy
	settings   replay.Settings
	json, emit bool
	html       string

	summarizer summarize.Client
	cheapModel string
}

// allStrategies lists the strategies from the simplest up. The last is the default.
func allStrategies() []replay.Strategy {
	return []replay.Strategy{
		{Name: "none", Compactor: strategies.NoCompact{}},
		{Name: "sliding", Compactor: strategies.SlidingWindow{}},
		{Name: "tiered", Compactor: strategies.Tiered{}},
		{Name: "staged", Compactor: strategies.Staged{}},
	}
}

func (c *config) parse(args []string, getenv func(string) string) error {
	switch c.verb = args[0]; c.verb {
	case "count", "compact", "replay":
	case "help", "-h", "-help", "--help":
		return flag.ErrHelp
	default:
		return fmt.Errorf("unknown command %q: want count, compact or replay", c.verb)
	}
	c.settings.Window = 200_000
	c.settings.Options.Cache = winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}
	set := c.flags()
	// Package flag stops at the first argument that is not a flag, so it is run again after each.
	for args = args[1:]; len(args) > 0; {
		if err := set.Parse(args); err != nil {
			return err
		}
		rest := set.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			c.paths = append(c.paths, rest...)
			break
		}
		c.paths, args = append(c.paths, rest[0]), rest[1:]
	}
	if c.strategies == nil {
		if c.strategies = allStrategies(); !c.compares() {
			c.strategies = c.strategies[len(c.strategies)-1:]
		}
	}
	return cmp.Or(c.check(), c.addSummarizers(getenv))
}

// compares reports whether the command takes several strategies and transcripts.
func (c *config) compares() bool { return c.verb == "replay" && !c.emit }

func (c *config) flags() *flag.FlagSet {
	set := flag.NewFlagSet(c.verb, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	s, opts := &c.settings, &c.settings.Options
	define(set, "window", &s.Window, parseTokens)
	define(set, "reserve", &s.Reserve, func(text string) (*int, error) {
		n, err := parseTokens(text)
		return &n, err
	})
	define(set, "strategy", &c.strategies, parseStrategies)
	define(set, "format", &c.format, parseFormat)
	define(set, "tokenizer", &opts.Counter, tokens.Named)
	set.BoolVar(&c.json, "json", false, "")
	set.BoolVar(&c.emit, "emit", false, "")
	set.StringVar(&c.html, "html", "", "")
	define(set, "trigger", &opts.Policy.Trigger, winnow.ParseTrigger)
	define(set, "target", &opts.Policy.Target, parseTarget)
	define(set, "cache-read", &opts.Cache.ReadPrice, parsePrice)
	define(set, "cache-write", &opts.Cache.WritePrice, parsePrice)
	define(set, "summarizer", &c.summarizer.Provider, parseFormat)
	define(set, "summarizer-url", &c.summarizer.BaseURL, parseURL)
	set.StringVar(&c.summarizer.Model, "summarizer-model", "", "")
	set.StringVar(&c.cheapModel, "summarizer-cheap-model", "", "")
	return set
}

func define[T any](set *flag.FlagSet, name string, to *T, parse func(string) (T, error)) {
	set.Func(name, "", func(text string) (err error) {
		*to, err = parse(text)
		return err
	})
}

func (c *config) check() error {
	name := c.verb
	if c.emit {
		name += " --emit"
	}
	s := c.settings
	switch {
	case c.verb != "replay" && (c.emit || c.html != ""):
		return errors.New("--emit and --html are for replay")
	case c.emit && c.html != "":
		return errors.New("--emit and --html cannot be used together")
	case c.html == "-" || isJSON(c.html): // as in "replay --html *.json", which would overwrite a transcript
		return fmt.Errorf("--html needs the name of the page to write, not %q", c.html)
	case len(c.paths) == 0:
		return fmt.Errorf("%s needs a FILE, or - for standard input", name)
	case len(c.paths) > 1 && !c.compares():
		return fmt.Errorf("%s takes one FILE, not %d", name, len(c.paths))
	case len(c.strategies) > 1 && !c.compares():
		return fmt.Errorf("%s takes one strategy, not %d", name, len(c.strategies))
	case s.Window > 0 && s.Reserve != nil && *s.Reserve >= s.Window:
		return fmt.Errorf("--reserve %d leaves no room in a window of %d", *s.Reserve, s.Window)
	}
	_, err := winnow.New(s.Window, c.strategies[0].Compactor, &s.Options)
	return err
}

func (c *config) addSummarizers(getenv func(string) string) error {
	client := c.summarizer
	switch {
	case client.Provider == "" && client.Model+client.BaseURL+c.cheapModel == "":
		return nil
	case client.Provider == "" || client.Model == "":
		return errors.New("summaries need both --summarizer and --summarizer-model")
	}
	// A provider's key goes to that provider alone, never to a server named by a flag.
	if client.APIKey = getenv("WINNOW_API_KEY"); client.BaseURL == "" {
		vendor, _, _ := strings.Cut(string(client.Provider), "-")
		name := strings.ToUpper(vendor) + "_API_KEY"
		if client.APIKey = cmp.Or(client.APIKey, getenv(name)); client.APIKey == "" {
			return fmt.Errorf("--summarizer %s needs a key in %s or WINNOW_API_KEY", client.Provider, name)
		}
	}
	cheap := client
	cheap.Model = cmp.Or(c.cheapModel, client.Model)
	c.settings.Options.Summarizers = winnow.Summarizers{Main: client, Cheap: cheap}
	return nil
}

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
	switch p := winnow.Provider(text); p {
	case winnow.OpenAIChat, winnow.OpenAIResponses, winnow.Anthropic, winnow.Gemini:
		return p, nil
	}
	return "", errors.New("want openai-chat, openai-responses, anthropic or gemini")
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

func parseURL(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("want an address such as http://localhost:11434/v1")
	}
	return text, nil
}
