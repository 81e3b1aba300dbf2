package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cmd/winnow/internal/transcript"
	"github.com/winnow/winnow/summarize"
)

// summaryFlags are the flags that choose the models which write summaries.
type summaryFlags struct {
	api                    winnow.Provider
	url, model, cheapModel string
}

func (f *summaryFlags) define(set *flag.FlagSet) {
	define(set, "summarizer", &f.api, parseFormat)
	set.StringVar(&f.url, "summarizer-url", "", "")
	set.StringVar(&f.model, "summarizer-model", "", "")
	set.StringVar(&f.cheapModel, "summarizer-cheap-model", "", "")
}

// upstreamModel returns the model if it is all that the flags name. The command serve
// then reaches that model through its upstream.
func (f summaryFlags) upstreamModel() string {
	if f != (summaryFlags{model: f.model}) {
		return ""
	}
	return f.model
}

// summarizers returns the clients that the flags ask for, if any.
func (f summaryFlags) summarizers(verb string, getenv func(string) string) (none winnow.Summarizers, err error) {
	if f == (summaryFlags{}) || (verb == "serve" || verb == "run") && f.upstreamModel() != "" {
		return none, nil
	}
	if f.url != "" {
		if _, err := parseURL("summarizer-url", f.url); err != nil {
			return none, err
		}
	}
	if f.api == "" || f.model == "" {
		return none, errors.New("summaries need both --summarizer and --summarizer-model")
	}
	client := summarize.Client{Provider: f.api, BaseURL: f.url, Model: f.model, APIKey: getenv("WINNOW_API_KEY")}
	// A provider's key goes to that provider alone, never to a server named by a flag.
	if api, _ := transcript.FormatNamed(f.api); f.url == "" && api.KeyVariable != "" {
		if client.APIKey = cmp.Or(client.APIKey, getenv(api.KeyVariable)); client.APIKey == "" {
			return none, fmt.Errorf("--summarizer %s needs a key in %s or WINNOW_API_KEY", f.api, api.KeyVariable)
		}
	}
	cheap := client
	cheap.Model = cmp.Or(f.cheapModel, f.model)
	return winnow.Summarizers{Main: client, Cheap: cheap}, nil
}
