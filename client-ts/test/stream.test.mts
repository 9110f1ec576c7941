import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, ConnectionError, DeadlineExceededError, InvalidArgumentError, type RecalldError } from "recalld";

import { all, client, newUser, nowhere } from "./daemon.mjs";
import { relay } from "./relay.mjs";

const TOKENS = "Remember that you are allergic to peanuts. ".split(/(?= )/);

async function allergicUser() {
  const ana = newUser();
  const { changes } = await client.remember("I am allergic to peanuts.", ana);
  return { ana, id: changes[0]?.id ?? "" };
}

/** Gives the tokens, and then stalls until it is released. */
function stalling() {
  const model = { release: () => undefined as unknown, tokens: generate() };
  const released = new Promise<void>((release) => (model.release = release));
  async function* generate() {
    yield* TOKENS;
    await released;
  }
  return model;
}

test("a stream pushes a memory while it is open, and withdraws it when it is forgotten", async () => {
  const { ana, id } = await allergicUser();
  const [stream, seen] = [client.recallStream(ana), [] as string[]];
  for (const token of TOKENS) stream.send(token);
  for await (const event of stream) {
    seen.push(`${event.type} ${event.type === "push" ? (event.hit?.id ?? "") : event.id}`);
    if (event.type === "push") await client.forget({ ...ana, ids: [id] });
    else stream.end();
  }
  assert.deepEqual(seen, [`push ${id}`, `withdrawal ${id}`]);
});

test("a draft is searched when the stream ends, but for what the prompt has already", async () => {
  const { ana, id } = await allergicUser();
  const pushes = async (knownIds: string[]) => {
    const stream = client.recallStream({ ...ana, knownIds });
    stream.draft("Am I allergic to peanuts");
    stream.end();
    assert.throws(() => stream.send("?"), InvalidArgumentError);
    return (await all(stream)).length;
  };
  assert.deepEqual([await pushes([]), await pushes([id])], [1, 0]);
});

test("a stream's refusal, abort and deadline are thrown by its iteration", async () => {
  await assert.rejects(all(client.recallStream({ userId: "" })), InvalidArgumentError);
  const controller = new AbortController();
  const options = { ...newUser(), signal: controller.signal };
  const aborted = assert.rejects(all(client.recallStream(options)), { name: "AbortError" });
  await assert.rejects(all(client.recallStream({ ...options, timeoutMs: 50 })), DeadlineExceededError);
  controller.abort();
  await aborted;
});

test("wrapped tokens come out as they went in, and a memory does not wait for the next token", async () => {
  const [{ ana }, model] = [await allergicUser(), stalling()];
  const [tokens, contexts] = [[] as string[], [] as string[]];
  for await (const event of client.withRecall(model.tokens, ana)) {
    if (event.type === "token") tokens.push(event.token);
    if (event.type === "push") {
      contexts.push(event.context);
      model.release();
    }
  }
  assert.deepEqual(tokens, TOKENS);
  assert.equal(contexts.length, 1);
  assert.match(contexts.join(), /peanuts/);
});

test("tokens of any shape can be wrapped, given a way to read them", async () => {
  const { ana } = await allergicUser();
  const chunks = [...TOKENS, null].map((delta) => ({ delta }));
  const events = await all(client.withRecall(chunks, { ...ana, textOf: ({ delta }) => delta }));
  assert.deepEqual(
    events.flatMap((event) => (event.type === "token" ? [event.token] : [])),
    chunks,
  );
  assert.ok(events.some(({ type }) => type === "push"));
  await assert.rejects(all(client.withRecall(chunks, ana)), { field: "tokens" });
});

test("leaving the loop stops the model, and the model's error is thrown as it is", async () => {
  const tokens = (function* () {
    yield* TOKENS;
  })();
  const events = client.withRecall(tokens, newUser());
  await events.next();
  await events.return();
  assert.ok(tokens.next().done);

  function* failing() {
    yield "Hello";
    throw new RangeError("out of tokens");
  }
  await assert.rejects(all(client.withRecall(failing(), newUser())), RangeError);
});

test("an abort ends the wrapper though the model has stalled", async () => {
  const controller = new AbortController();
  const events = client.withRecall(stalling().tokens, { ...newUser(), signal: controller.signal });
  for (const token of TOKENS) assert.deepEqual((await events.next()).value, { type: "token", token });
  const waiting = events.next();
  controller.abort();
  await assert.rejects(waiting, { name: "AbortError" });
});

test("when recall fails the wrapper throws, or with onError gives every token all the same", async (t) => {
  await assert.rejects(all(new Client(nowhere()).withRecall(TOKENS, newUser())), ConnectionError);

  const [flaky, model, errors] = [await relay(t, "hang"), stalling(), [] as RecalldError[]];
  const onError = (error: RecalldError) => {
    errors.push(error);
    model.release();
  };
  const events = all(flaky.client.withRecall(model.tokens, { ...newUser(), onError }));
  await flaky.hanging();
  flaky.cut();
  assert.equal((await events).length, TOKENS.length);
  assert.deepEqual(
    errors.map(({ name }) => name),
    ["ConnectionError"],
  );
});

test("a reply's claim that nothing stored bears out is flagged", async () => {
  const { ana } = await allergicUser();
  const { flags } = await client.checkReply("As we agreed, the launch moves to Friday.", ana);
  assert.equal(flags[0]?.fault, "FAULT_UNSUPPORTED_CLAIM");
});
