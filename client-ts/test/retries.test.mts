import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { ConnectionError, DeadlineExceededError, OverloadedError } from "recalld";

import { all, client, newUser, stored } from "./daemon.mjs";
import { relay } from "./relay.mjs";

const bees = [{ role: "user", content: "I keep bees." }];

test("messages whose reply is lost are sent again, and stored once", async (t) => {
  for (const message of [{}, { id: "m1" }, { time: new Date() }]) {
    const [ana, flaky] = [newUser(), await relay(t, "lose the reply")];
    await flaky.client.ingest([{ ...bees[0], ...message }], ana);
    assert.deepEqual(flaky.calls, ["Ingest", "Ingest"]);
    assert.deepEqual(await stored(ana), ["user: I keep bees."]);
  }
});

test("a replay changes no memory of a user who keeps no messages", async (t) => {
  const [ana, flaky] = [newUser(), await relay(t, "lose the reply")];
  await client.updateSettings({ keepMessages: false }, ana);
  const { changes } = await flaky.client.ingest([{ role: "user", content: "I'm allergic to peanuts." }], ana);
  assert.deepEqual(new Set(changes.map(({ action }) => action)), new Set(["ACTION_SKIPPED"]));
  assert.equal((await all(client.list(ana))).length, 1);
});

test("the same words in two calls are two messages", async () => {
  const ana = newUser();
  await client.ingest(bees, ana);
  await client.ingest(bees, ana);
  assert.equal((await stored(ana)).length, 2);
});

test("any other write whose reply is lost is not sent again, and says that it may have landed", async (t) => {
  const [ana, flaky] = [newUser(), await relay(t, "lose the reply", "lose the reply")];
  const inDoubt = { name: "ConnectionError", mayHaveWritten: true };
  await assert.rejects(flaky.client.remember("I keep bees.", ana), inDoubt);
  assert.equal((await all(client.list(ana))).length, 1);
  await assert.rejects(flaky.client.forget({ ...ana, entire: "ENTIRE_USER" }), inDoubt);
  assert.deepEqual(flaky.calls, ["Ingest", "Forget"]);
});

test("a read whose reply is lost is sent again", async (t) => {
  const flaky = await relay(t, "lose the reply", "lose the reply");
  assert.equal((await flaky.client.getSettings(newUser())).settings?.strength, "STRENGTH_NORMAL");
  assert.equal(flaky.calls.length, 3);
});

test("a write that an overloaded daemon turned away is sent again, but not for ever", async (t) => {
  const [ana, busy] = [newUser(), await relay(t, ...Array<"overloaded">(7).fill("overloaded"))];
  await assert.rejects(busy.client.remember("I keep bees.", ana), OverloadedError);
  assert.equal((await busy.client.remember("I keep bees.", ana)).changes[0]?.action, "ACTION_ADDED");
  assert.equal(busy.calls.length, 8);
});

test("the deadline holds beside a signal, and the signal beside a deadline", async (t) => {
  const [stuck, controller] = [await relay(t, "hang", "hang"), new AbortController()];
  const options = { ...newUser(), signal: controller.signal };
  const aborted = assert.rejects(stuck.client.recall("bees", { ...options, timeoutMs: 600_000 }), /the user left/);
  await stuck.hanging();
  await assert.rejects(stuck.client.recall("bees", { ...options, timeoutMs: 50 }), DeadlineExceededError);
  controller.abort(new Error("the user left"));
  await aborted;
  assert.deepEqual(getEventListeners(controller.signal, "abort"), []);
});

test("many calls may share a signal", async () => {
  const { signal } = new AbortController();
  const calls = Array.from({ length: 20 }, () => client.getSettings({ ...newUser(), signal }));
  await setImmediate();
  assert.ok(getEventListeners(signal, "abort").length <= 1);
  await Promise.all(calls);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a signal that has aborted sends nothing", async (t) => {
  const watched = await relay(t);
  await assert.rejects(watched.client.ingest(bees, { ...newUser(), signal: AbortSignal.abort() }), {
    name: "AbortError",
  });
  assert.deepEqual(watched.calls, []);
});

test("closing a client stops its calls", async (t) => {
  const stuck = await relay(t, "hang");
  const stopped = assert.rejects(stuck.client.recall("bees", newUser()), /the client is closed/);
  await stuck.hanging();
  stuck.client.close();
  await stopped;
  await assert.rejects(stuck.client.recall("bees", newUser()), /the client is closed/);
});

test("a bulk ingest gives each outcome in order, and a refusal does not end it", async () => {
  const ana = newUser();
  const requests = Array.from({ length: 80 }, (_, n) => ({ ...ana, messages: [{ role: "tool", content: `${n}` }] }));
  const refused = [
    { ...ana, messages: [{ role: "robot", content: "Hi" }] },
    { ...ana, mesages: [] },
    { ...ana, messages: [{ role: "user", content: "x".repeat(33 * 2 ** 20) }] },
  ];
  const outcomes = await all(client.bulkIngest(requests.slice(0, 1).concat(refused as [], requests.slice(1))));
  assert.deepEqual(
    outcomes.map(({ refused }) => refused?.code),
    [undefined, ...refused.map(() => "INVALID_ARGUMENT"), ...Array<undefined>(79)],
  );
  assert.deepEqual(
    await stored(ana),
    requests.map((_, n) => `tool: ${n}`),
  );
});

test("a bulk ingest that breaks goes on with messages, and stops at memories", async (t) => {
  const [ana, flaky] = [newUser(), await relay(t, "lose the reply")];
  const requests = ["a", "b", "c"].map((content) => ({ ...ana, messages: [{ role: "tool", content }] }));
  assert.equal((await all(flaky.client.bulkIngest(requests))).filter(({ ingested }) => ingested).length, 3);
  assert.deepEqual(await stored(ana), ["tool: a", "tool: b", "tool: c"]);

  const broken = await relay(t, "lose the reply");
  await assert.rejects(all(broken.client.bulkIngest([{ ...ana, memories: [{ content: "Bees." }] }])), ConnectionError);
  assert.deepEqual(broken.calls, ["BulkIngest"]);
});

test("a bulk ingest reads only so far ahead, and stops its source when it is left", async () => {
  const source = { read: 0, stopped: false };
  function* endless() {
    try {
      for (const ana = newUser(); ; source.read++) yield ana;
    } finally {
      source.stopped = true;
    }
  }
  const outcomes = client.bulkIngest(endless());
  await outcomes.next();
  await outcomes.return();
  assert.ok(source.stopped && source.read <= 65);
});

test("a bulk ingest reports what it sent before its source failed", async () => {
  function* failing() {
    yield { ...newUser(), messages: bees };
    throw new Error("bad line");
  }
  const outcomes = client.bulkIngest(failing());
  assert.ok((await outcomes.next()).value?.ingested);
  await assert.rejects(outcomes.next(), /bad line/);
});

test("a bulk ingest that gets no answer times out", async (t) => {
  const stuck = await relay(t, "hang");
  await assert.rejects(all(stuck.client.bulkIngest([newUser()], { timeoutMs: 50 })), DeadlineExceededError);
});

test("a full disk has an error of its own, and is not tried again", async (t) => {
  const { client, calls } = await relay(t, "store_full");
  await assert.rejects(client.upkeep(newUser()), { name: "StoreFullError", mayHaveWritten: false });
  assert.deepEqual(calls, ["Upkeep"]);
});
