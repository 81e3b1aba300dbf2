package main

const usage = `Winnow keeps an agent's conversation inside the model's context window.

Usage:
  winnow count   [flags] FILE   where the tokens are, and the stages required
  winnow compact [flags] FILE   print the compacted body, and a report on standard error
  winnow replay  [flags] FILE   play the conversation call by call, and compare strategies

FILE is a request body, an array of messages, or one message to a line; - is
standard input. replay also takes folders and several files. Flags go before or after.

Flags:
  --window N        the model's context window in tokens, such as 64000 or 1m (default 200k)
  --reserve N       tokens to leave for the reply (default: the body's own output limit)
  --strategy NAME   none, sliding, tiered or staged (default staged);
                    replay takes several, with commas, and compares all four by default
  --format NAME     openai-chat, openai-responses, anthropic or gemini (default: detected)
  --tokenizer NAME  o200k_base, cl100k_base, p50k_base, p50k_edit, r50k_base or estimate,
                    with no margin (default: an estimate for the model's family)
  --json            report in JSON

For replay:
  --html FILE       also write the comparison as one self-contained page
  --emit            print each call's request instead, one to a line, for one strategy

Policy:
  --trigger N       compact from this usage, such as 70% or 120k (default: the strategy's own)
  --target N        percent of the window to come back to (default: follows from the opening's size)
  --cache-read X    price of a cached token, as a multiple of the input price (default 0.1)
  --cache-write X   price of any other token (default 1.25)

Summaries by a model (default: none, and no network):
  --summarizer NAME              its API, one of the formats above
  --summarizer-model NAME        the model
  --summarizer-cheap-model NAME  a cheaper one for microcompact (default: the same)
  --summarizer-url URL           the server (default: the provider's own)
  The key is read from WINNOW_API_KEY or, for the provider's own server, from
  OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY.

Exit status: 0 done, 1 bad input or another failure, 2 bad usage, 3 compact cannot make it fit.
`
