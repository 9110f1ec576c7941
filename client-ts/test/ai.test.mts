import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, type ModelMessage, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { Client, ConnectionError } from "recalld";
import { type MiddlewareOptions, recalldMiddleware } from "recalld/ai";

import { client, newUser, nowhere, stored } from "./daemon.mjs";
import { mockLlm } from "./llm.mjs";
import { relay } from "./relay.mjs";

type Call = Parameters<typeof generateText>[0] & Parameters<typeof streamText>[0];

async function wrapped(
  t: TestContext,
  options: MiddlewareOptions,
  replies: Parameters<typeof mockLlm>[1][] = [],
  memory = client,
) {
  const { baseURL, prompts } = await mockLlm(t, ...replies);
  const middleware = recalldMiddleware(memory, { timeoutMs: 60_000, onError: assert.ifError, ...options });
  return {
    prompts,
    model: wrapLanguageModel({ model: createOpenAICompatible({ name: "mock", baseURL })("mock"), middleware }),
  };
}

const ways = {
  generating: async (call: Call) => (await generateText(call)).text,
  streaming: async (call: Call) => streamText(call).text,
};

for (const [way, ask] of Object.entries(ways)) {
  test(`${way}: context goes in the last user turn, and only new turns are stored, without it`, async (t) => {
    const ana = { ...newUser(), sessionId: "s1" };
    await client.remember("I am allergic to peanuts.", ana);
    const { model, prompts } = await wrapped(t, ana, ["Hi there.", "Some legumes."]);
    const messages: ModelMessage[] = [];
    for (const content of ["Hello.", "What am I allergic to?"]) {
      messages.push({ role: "user", content });
      messages.push({ role: "assistant", content: await ask({ model, system: "Be brief.", messages }) });
    }
    assert.deepEqual(
      prompts[1]?.slice(0, 3).map(({ content }) => content),
      ["Be brief.", "Hello.", "Hi there."],
    );
    assert.match(JSON.stringify(prompts[1][3]), /peanuts.*What am I allergic to/);
    const said = ["user: Hello.", "assistant: Hi there.", "user: What am I allergic to?", "assistant: Some legumes."];
    assert.deepEqual(await stored(ana), said);
  });

  test(`${way}: a retry or a second answer stores the question once`, async (t) => {
    const ana = newUser();
    const { model } = await wrapped(t, ana, [500, "Oslo.", "Bergen."]);
    const messages: ModelMessage[] = [
      { role: "user", content: "Hello." },
      { role: "assistant", content: "Hi." },
      { role: "user", content: "Name a city." },
    ];
    await ask({ model, messages });
    await ask({ model, messages });
    assert.deepEqual(await stored(ana), ["user: Name a city.", "assistant: Oslo.", "assistant: Bergen."]);
  });

  test(`${way}: each step of a tool loop is stored once, and the question is not recalled to itself`, async (t) => {
    const ana = { ...newUser(), sessionId: "s1" };
    const { model, prompts } = await wrapped(t, ana, [{ tool: "weather", input: { city: "Oslo" } }, "It snows."]);
    const weather = tool({ inputSchema: jsonSchema<object>({ type: "object" }), execute: () => ({ type: "snow" }) });
    await ask({ model, prompt: "How is the weather in Oslo?", tools: { weather }, stopWhen: stepCountIs(2) });
    assert.deepEqual(await stored(ana), [
      "user: How is the weather in Oslo?",
      'assistant: [tool call] weather({"city":"Oslo"})',
      'tool: {"type":"snow"}',
      "assistant: It snows.",
    ]);
    assert.equal(JSON.stringify(prompts[1]).match(/How is the weather/g)?.length, 1);
  });

  test(`${way}: the call goes through when memory is down or stuck`, async (t) => {
    const errors: unknown[] = [];
    const options = { ...newUser(), onError: (error: unknown) => errors.push(error) };
    const down = await wrapped(t, options, [], new Client(nowhere()));
    assert.equal(await ask({ model: down.model, prompt: "Hello." }), "Noted.");
    assert.deepEqual(down.prompts, [[{ role: "user", content: "Hello." }]]);
    assert.ok(errors.length >= 2 && errors.every((error) => error instanceof ConnectionError));

    const stuck = await wrapped(t, { ...options, timeoutMs: 50 }, [], (await relay(t, "hang", "hang")).client);
    assert.equal(await ask({ model: stuck.model, prompt: "Hello." }), "Noted.");
  });
}

test("an opening turn that is said again is new", async (t) => {
  const ana = newUser();
  const { model } = await wrapped(t, ana);
  for (const prompt of ["I live in Paris.", "I live in Berlin.", "I live in Paris."])
    await generateText({ model, prompt });
  assert.equal((await stored(ana)).filter((turn) => turn.includes("Paris")).length, 2);
});

test("the user's turn is stored though the reply is cut short", { timeout: 120_000 }, async (t) => {
  const [ana, controller] = [newUser(), new AbortController()];
  const { model } = await wrapped(t, ana, [{ unfinished: "Bees" }]);
  for await (const text of streamText({ model, prompt: "I keep bees.", abortSignal: controller.signal }).textStream) {
    if (text) controller.abort();
  }
  let turns;
  do turns = await stored(ana);
  while (turns.length === 0 && !t.signal.aborted);
  assert.deepEqual(turns, ["user: I keep bees."]);
});

test("an abort while memory is asked ends the call before the model is", async (t) => {
  const [stuck, controller] = [await relay(t, "hang"), new AbortController()];
  const { model, prompts } = await wrapped(t, newUser(), [], stuck.client);
  const call = generateText({ model, prompt: "Hello.", abortSignal: controller.signal });
  await stuck.hanging();
  controller.abort();
  await assert.rejects(call, { name: "AbortError" });
  assert.deepEqual(prompts, []);
});

test("storing can be turned off, and a mistaken option is refused at once", async (t) => {
  const ana = newUser();
  await generateText({ model: (await wrapped(t, { ...ana, ingest: false })).model, prompt: "I keep bees." });
  assert.deepEqual(await stored(ana), []);
  assert.throws(() => recalldMiddleware(client, {} as never), { field: "userId" });
  assert.throws(() => recalldMiddleware(client, { ...ana, session: "s1" } as never), { field: "session" });
});
