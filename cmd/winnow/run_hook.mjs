// "winnow run" has an agent load this module, which sends the agent's model requests through the
// relay. The agent still chooses each address, so it keeps the upstream that it would have used.
const relay = process.env.WINNOW_RELAY;
const model = /(\/chat\/completions|\/responses(\/compact|\/input_tokens)?|\/v1\/messages(\/count_tokens)?|\/api\/chat|:(streamG|g)enerateContent|:countTokens|:(streamR|r)awPredict)$/;

if (relay) {
  const send = globalThis.fetch;
  globalThis.fetch = Object.assign((input, init) => {
    const address = String(input?.url ?? input), url = URL.canParse(address) && new URL(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || address.startsWith(relay) || !model.test(url.pathname)) return send(input, init);
    const relayed = `${relay}${url.protocol.slice(0, -1)}/${url.host}${url.pathname}${url.search}`;
    return send(input instanceof Request ? new Request(relayed, input) : relayed, init);
  }, send);
}

// pi calls this as an extension, and opencode as a plugin.
export default async () => ({});
