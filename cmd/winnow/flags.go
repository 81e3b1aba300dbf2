package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/replay"
	"github.com/winnow/winnow/cmd/winnow/internal/transcript"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/strategies"
	"github.com/winnow/winnow/tokens"
)

// config is what the arguments ask for.
type config struct {
	verb       string
	paths      []string
	format     winnow.Provider
	strategies []replay.Strategy
	json       bool

	// settings.Options is the one [winnow.Options] that compact, replay and serve all
	// use. The method optionFlags defines the flags that fill it in.
	settings replay.Settings
	// tokenizer is the name of the options' counter, or "".
	tokenizer string
	summaries summaryFlags

	// These are for replay.
	emit bool
	html string

	// These are for serve.
	listen, idHeader, store string
	upstreamText            string
	upstream                *url.URL
	expire                  time.Duration
	offerRecall             *bool
}

var verbs = []string{"count", "compact", "replay", "run", "serve"}

// flagVerbs lists the commands that take a flag, for the flags that not all of them take.
var flagVerbs = map[string][]string{
	"reserve": {"count", "compact", "replay"}, "format": {"count", "compact", "replay"},
	"emit": {"replay"}, "html": {"replay"},
	"listen": {"serve"}, "upstream": {"serve"}, "id-header": {"serve"}, "store": {"run", "serve"}, "expire": {"run", "serve"},
	"recall-tool": {"run", "serve"},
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

// parse reads the arguments, of which there must be at least one.
func (c *config) parse(args []string, getenv func(string) string) (err error) {
	if c.verb = args[0]; slices.Contains([]string{"help", "-h", "-help", "--help"}, c.verb) {
		return flag.ErrHelp
	}
	if !slices.Contains(verbs, c.verb) {
		return fmt.Errorf("unknown command %q: want %s", c.verb, plaintext.List(verbs, "or"))
	}
	set := c.flags()
	if c.verb == "run" {
		err = set.Parse(args[1:]) // All that follows the agent's name is the agent's.
		c.paths = set.Args()
	} else {
		c.paths, err = parseMixed(set, args[1:])
	}
	if err != nil {
		return err
	}
	set.Visit(func(f *flag.Flag) {
		if f.Name == "window" && c.settings.Window == 0 {
			err = errors.New("--window must be above zero")
		}
		if takers, ok := flagVerbs[f.Name]; ok && !slices.Contains(takers, c.verb) {
			err = fmt.Errorf("--%s is for %s", f.Name, plaintext.List(takers, "and"))
		}
	})
	if err != nil {
		return err
	}
	if c.strategies == nil {
		if c.strategies = allStrategies(); !c.compares() {
			c.strategies = c.strategies[len(c.strategies)-1:]
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	c.settings.Options.Summarizers, err = c.summaries.summarizers(c.verb, getenv)
	return err
}

// parseMixed parses flags that may come before, between and after the other
// arguments, and returns those.
func parseMixed(set *flag.FlagSet, args []string) (others []string, err error) {
	// Package flag stops at the first argument that is not a flag, so it is run again after each.
	for len(args) > 0 {
		if err := set.Parse(args); err != nil {
			return nil, err
		}
		rest := set.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			return append(others, rest...), nil
		}
		others, args = append(others, rest[0]), rest[1:]
	}
	return others, nil
}

// compares reports whether the command takes several strategies.
func (c *config) compares() bool { return c.verb == "replay" && !c.emit }

// flags sets the defaults, and returns the flags that change them.
func (c *config) flags() *flag.FlagSet {
	set := flag.NewFlagSet(c.verb, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	c.listen = "127.0.0.1:8787"
	define(set, "window", &c.settings.Window, parseTokens)
	define(set, "reserve", &c.settings.Reserve, func(text string) (*int, error) {
		n, err := parseTokens(text)
		return &n, err
	})
	define(set, "strategy", &c.strategies, parseStrategies)
	define(set, "format", &c.format, parseFormat)
	set.BoolVar(&c.json, "json", false, "")
	set.BoolVar(&c.emit, "emit", false, "")
	set.StringVar(&c.html, "html", "", "")
	define(set, "listen", &c.listen, parseListen)
	set.StringVar(&c.upstreamText, "upstream", "", "")
	define(set, "id-header", &c.idHeader, parseHeaderName)
	set.StringVar(&c.store, "store", "", "")
	define(set, "expire", &c.expire, parseIdle)
	set.BoolFunc("recall-tool", "", func(text string) error {
		on, err := strconv.ParseBool(text)
		c.offerRecall = &on
		return err
	})
	c.optionFlags(set, &c.settings.Options)
	return set
}

// optionFlags defines the flags that become a [winnow.Options]. A flag that is added
// here reaches compact, replay and serve alike.
func (c *config) optionFlags(set *flag.FlagSet, opts *winnow.Options) {
	if c.verb == "replay" {
		// A report adds up its costs at one pair of prices. The other commands follow each request.
		opts.Cache = winnow.Cache{ReadPrice: 0.1, WritePrice: 1.25}
	}
	define(set, "tokenizer", &opts.Counter, func(name string) (tokens.Counter, error) {
		c.tokenizer = name
		return tokens.Named(name)
	})
	define(set, "trigger", &opts.Policy.Trigger, winnow.ParseTrigger)
	define(set, "target", &opts.Policy.Target, parseTarget)
	define(set, "cache-read", &opts.Cache.ReadPrice, parsePrice)
	define(set, "cache-write", &opts.Cache.WritePrice, parsePrice)
	set.BoolFunc("auto-recall", "", func(text string) error {
		on, err := strconv.ParseBool(text)
		opts.AutoRecall = &winnow.AutoRecall{Off: !on}
		return err
	})
	c.summaries.define(set)
}

// define defines a flag whose value is read by parse.
func define[T any](set *flag.FlagSet, name string, to *T, parse func(string) (T, error)) {
	set.Func(name, "", func(text string) (err error) {
		*to, err = parse(text)
		return err
	})
}

// check refuses the combinations of arguments that cannot work.
func (c *config) check() error {
	name := c.verb
	if c.emit {
		name += " --emit"
	}
	s := c.settings
	switch {
	case c.emit && c.html != "":
		return errors.New("--emit and --html cannot be used together")
	case c.html == "-" || transcript.HasExtension(c.html): // "replay --html *.json" would overwrite a transcript.
		return fmt.Errorf("--html needs the name of the page to write, not %q", c.html)
	case len(c.paths) == 0 && c.verb == "run":
		return errors.New("run needs an agent, as in: winnow run -- codex")
	case len(c.paths) == 0 && c.verb != "serve":
		return fmt.Errorf("%s needs a FILE, or - for standard input", name)
	case len(c.paths) > 1 && c.emit:
		return fmt.Errorf("%s takes one FILE, not %d", name, len(c.paths))
	case len(c.strategies) > 1 && !c.compares():
		return fmt.Errorf("%s takes one strategy, not %d", name, len(c.strategies))
	case c.expire > 0 && c.store == "":
		return errors.New("--expire needs --store")
	case s.Window > 0 && s.Reserve != nil && *s.Reserve >= s.Window:
		return fmt.Errorf("--reserve %d leaves no room in a window of %d", *s.Reserve, s.Window)
	}
	if _, err := winnow.New(s.Window, c.strategies[0].Compactor, &s.Options); err != nil || c.verb != "serve" {
		return err
	}
	return c.checkServe()
}

func (c *config) checkServe() (err error) {
	if len(c.paths) > 0 || c.upstreamText == "" {
		return errors.New("serve takes no FILE, and needs the provider's base URL as --upstream URL")
	}
	if c.upstream, err = parseURL("upstream", c.upstreamText); err == nil && c.upstream.User != nil {
		return errors.New("--upstream must hold no user or password; each client sends its own credentials")
	}
	return err
}
