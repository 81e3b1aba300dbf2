package main

import (
	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/cmd/winnow/internal/transcript"
	"github.com/winnow/winnow/internal/plaintext"
)

func usage() string {
	return `Winnow keeps an agent's conversation inside the model's context window.

Usage:
  winnow count   [flags] FILE...   where the tokens are, and the stages required
  winnow compact [flags] FILE...   print the compacted body, and a report on standard error
  winnow replay  [flags] FILE...   play the conversation call by call, and compare strategies
  winnow run     [flags] -- AGENT  run pi, codex, opencode, gemini, claude or any agent, compacted
  winnow serve   --upstream URL    be a proxy that compacts requests on their way to URL

FILE is a session log of Claude Code, Codex, Gemini CLI, pi or opencode, a ChatGPT export,
LangChain's messages, a request body, a log of requests, a batch file, a list of messages,
or a folder of such files; - is standard input. Flags go before or after it. For example:

  winnow replay --window 64k --html report.html ~/.claude/projects

Flags:
  --window N        the model's context window in tokens, such as 64000 or 1m
                    (default: the model's own)
  --reserve N       tokens to leave for the reply (default: the body's own output limit)
  --strategy NAME   none, sliding, tiered or staged (default staged);
                    replay takes several, with commas, and compares all four by default
  --format NAME     ` + plaintext.List(transcript.FormatNames(), "or") + `
                    (default: detected)
  --tokenizer NAME  o200k_base, cl100k_base, p50k_base, p50k_edit, r50k_base or estimate,
                    with no margin (default: an estimate for the model's family)
  --json            report, or log, in JSON

For replay:
  --html FILE       also write the comparison as one self-contained page
  --emit            print each call's request instead, one to a line, for one strategy

For serve:
  --upstream URL    the provider's base URL, such as https://api.openai.com/v1
  --listen ADDR     a port, or a host and a port (default 127.0.0.1:8787)
  --id-header NAME  the header that names a conversation (default ` + proxy.IDHeader + `)
  --store DIR       keep named conversations in this folder, across restarts (also for run)
  --expire TIME     delete those that have been idle this long, such as 30d (also for run)
  --recall-tool     add the recall tool for any client, or with =false for none (also for run;
                    default: for pi, Codex, opencode and Gemini CLI)

Policy:
  --trigger N       compact from this usage, such as 70% or 120k (default: the strategy's own)
  --target N        percent of the window to come back to (default: follows from the opening's size)
  --auto-recall     attach to a user's message the removed passages that it needs
                    (default: on with staged; --auto-recall=false turns it off)
  --cache-read X    price of a cached token, as a multiple of the input price
  --cache-write X   price of any other token (default: by the model; for replay, 0.1 and 1.25)

Summaries by a model (default: none, and no network):
  --summarizer NAME              its API, one of the formats above
  --summarizer-model NAME        the model
  --summarizer-cheap-model NAME  a cheaper one for microcompact (default: the same)
  --summarizer-url URL           the server (default: the provider's own)
  The key is read from WINNOW_API_KEY or, for the provider's own server, from
  OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY.
  For run and serve, --summarizer-model alone asks the upstream, with the client's own key.
  The name same stands for the request's model, which reads the history from its cache.

Exit status: 0 done, 1 bad input or another failure, 2 bad usage, 3 compact cannot make it fit.
That of run is the agent's.
`
}
