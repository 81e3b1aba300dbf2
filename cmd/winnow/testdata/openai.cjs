// This is an ordinary agent loop on the npm client, which keeps its whole history and
// knows nothing of Winnow but a base URL and a header. It prints the model's last
// reply, or the error that the client raised.
const { OpenAI } = require("openai");

const [baseURL, mode, system, task] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey: "s3cret", maxRetries: 0, defaultHeaders: { "X-Winnow-Conversation": "survey" } });
const streamed = mode.endsWith("-stream");
const tool = { name: "read_file", parameters: { type: "object", properties: { path: { type: "string" } } } };

// The test's server has the files that the model expects.
const readFile = async (args) => (await fetch(new URL(`/files/${JSON.parse(args).path}`, baseURL))).text();

async function chat() {
  const messages = [{ role: "system", content: system }, { role: "user", content: task }];
  for (;;) {
    const request = { model: "gpt-5", max_completion_tokens: 1000, messages, tools: [{ type: "function", function: tool }] };
    const reply = await (streamed
      ? client.chat.completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : client.chat.completions.create(request));
    const { content, tool_calls } = reply.choices[0].message;
    if (!tool_calls?.length) return content;
    messages.push({ role: "assistant", content, tool_calls });
    for (const call of tool_calls) messages.push({ role: "tool", tool_call_id: call.id, content: await readFile(call.function.arguments) });
  }
}

async function responses() {
  const input = [{ role: "user", content: task }];
  for (;;) {
    let reply = await client.responses.create({
      model: "gpt-5", max_output_tokens: 1000, instructions: system, input, tools: [{ type: "function", ...tool }],
      store: false, include: ["reasoning.encrypted_content"], stream: streamed,
    });
    if (streamed) for await (const event of reply) if (event.type === "response.completed") reply = event.response;
    const calls = reply.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return reply.output.at(-1).content[0].text;
    input.push(...reply.output);
    for (const call of calls) input.push({ type: "function_call_output", call_id: call.call_id, output: await readFile(call.arguments) });
  }
}

(mode.startsWith("chat") ? chat() : responses()).then(console.log, (error) => {
  if (!(error instanceof OpenAI.APIError)) throw error;
  console.log(`${error.constructor.name} ${error.status} ${error.code}: ${error.error?.message}`);
});
