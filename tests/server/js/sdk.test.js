// Run by test_contract.py, which starts the server and scripts its provider.

import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { test } from "node:test";
import OpenAI from "openai";

const client = new OpenAI({ maxRetries: 0 });
const model = "default";

test("a stream ends with its usage and report", async () => {
  const stream = client.chat.completions.stream({
    model,
    messages: [{ role: "user", content: "Hi" }],
    stream_options: { include_usage: true },
  });
  const { choices, usage, damda } = await stream.finalChatCompletion();
  assert.equal(choices[0].message.content, "Hello there.");
  assert.equal(usage.total_tokens, 129);
  assert.ok(damda.tokens.new > 0);
});

test("the SDK runs a tool loop in a conversation", async () => {
  const asked = [];
  const weather = {
    name: "weather",
    parameters: { type: "object", properties: { city: { type: "string" } } },
    parse: JSON.parse,
    function: ({ city }) => asked.push(city),
  };
  const runner = client.chat.completions.runTools(
    {
      model,
      stream: true,
      messages: [{ role: "user", content: "Weather?" }],
      tools: [{ type: "function", function: weather }],
    },
    { headers: { "X-Conversation-Id": "trip" } },
  );
  assert.equal(await runner.finalContent(), "Warm.");
  assert.deepEqual(asked, ["Busan"]);
});

test("models, transcripts, speech, pictures and embeddings", async () => {
  assert.equal((await client.models.list()).data[0].id, "server/small-vl");
  const file = createReadStream("../../../examples/question.ogg");
  assert.equal((await client.audio.transcriptions.create({ model, file })).text, "Spoken words.");
  const speech = await client.audio.speech.create({ model, voice: "alloy", input: "Hi" });
  assert.equal(speech.headers.get("content-type"), "audio/mpeg");
  assert.match((await client.images.generate({ prompt: "A cat" })).data[0].b64_json, /^iVBOR/);
  const { data } = await client.embeddings.create({ model, input: ["a cat", "a dog"] });
  assert.deepEqual(data.map(({ embedding }) => Math.round(Math.hypot(...embedding))), [1, 1]);
});

test("errors are the SDK's own", async () => {
  const messages = [{ role: "user", content: "Hi" }];
  await assert.rejects(client.chat.completions.create({ model: "local/x", messages }), {
    status: 404,
    code: "model_not_found",
  });
  await assert.rejects(new OpenAI({ apiKey: "wrong" }).models.list(), OpenAI.AuthenticationError);
});
