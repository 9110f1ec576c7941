import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import type Anthropic from "@anthropic-ai/sdk";
import type OpenAI from "openai";
import { AlreadyExistsError, Client, InvalidArgumentError, NotFoundError, StaleRevisionError } from "recalld";

import { all, client, newUser, PACKAGE, stored } from "./daemon.mjs";

test("every call in the proto has a method", () => {
  const proto = readFileSync(`${PACKAGE}/../proto/recalld/v1/service.proto`, "utf8");
  const calls = [...proto.matchAll(/^\s*rpc (\w)(\w*)/gm)].map(
    ([, first = "", rest = ""]) => first.toLowerCase() + rest,
  );
  assert.ok(calls.includes("recall"));
  const missing = calls.filter((call) => !(call in Client.prototype));
  assert.deepEqual(missing, [], "run `npm run generate`, and add these to src/client.ts");
});

test("what is ingested is recalled, in either language, by that user alone", async () => {
  const ana = newUser();
  const said = ["I'm allergic to peanuts.", "我住在杭州。"].map((content, n) => ({
    id: `m${n}`,
    role: "user",
    content,
  }));
  await client.ingest(said, { ...ana, sessionId: "s1" });
  const { hits, context } = await client.recall("What am I allergic to?", ana);
  assert.deepEqual(hits[0]?.messageIds, ["m0"]);
  assert.match(context, /peanuts/);
  assert.match((await client.recall([{ role: "user", content: "我住在哪里？" }], ana)).context, /杭州/);
  assert.match((await client.getContext("What am I allergic to?", ana)).context, /peanuts/);
  assert.equal((await client.diagnose("peanuts", ana)).messages, 2);
  assert.deepEqual((await client.recall("What am I allergic to?", { ...newUser(), minRelevance: 0 })).hits, []);
});

test("a zero is sent, and a Date is a time", async () => {
  const ana = newUser();
  await client.remember({ content: "I keep bees.", time: new Date("2024-05-01T00:00:00Z") }, ana);
  const found = async (options: object) =>
    (await client.recall("What is the capital of Peru?", { ...ana, ...options })).hits.length;
  assert.equal(await found({}), 0);
  assert.equal(await found({ minRelevance: 0 }), 1);
  assert.equal(await found({ minRelevance: 0, filter: { until: new Date("2024-01-01") } }), 0);
});

test("OpenAI's and Anthropic's messages go as they are", async () => {
  const openai: OpenAI.ChatCompletionMessageParam[] = [
    { role: "user", content: [{ type: "text", text: "Weather?" }] },
    {
      role: "assistant",
      content: null,
      tool_calls: [{ id: "1", type: "function", function: { name: "weather", arguments: '{"city":"Oslo"}' } }],
    },
    { role: "tool", tool_call_id: "1", content: "Snow" },
  ];
  const anthropic: Anthropic.MessageParam[] = [
    { role: "user", content: "Weather?" },
    { role: "assistant", content: [{ type: "tool_use", id: "1", name: "weather", input: { city: "Oslo" } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "Snow" }] },
  ];
  const responses: OpenAI.Responses.ResponseInputItem[] = [
    { role: "user", content: [{ type: "input_text", text: "Weather?" }] },
    { type: "function_call", call_id: "1", name: "weather", arguments: '{"city":"Oslo"}' },
    { type: "function_call_output", call_id: "1", output: "Snow" },
  ];
  for (const messages of [openai, anthropic, responses]) {
    const [ana, before] = [newUser(), structuredClone(messages)];
    await client.ingest(messages, ana);
    assert.deepEqual(await stored(ana), [
      "user: Weather?",
      'assistant: [tool call] weather({"city":"Oslo"})',
      "tool: Snow",
    ]);
    assert.deepEqual(messages, before);
  }
});

test("text that was cut inside an emoji is stored", async () => {
  const ana = newUser();
  await client.ingest([{ role: "user", content: "Bees 🐝".slice(0, -1) }], ana);
  assert.deepEqual(await stored(ana), ["user: Bees \uFFFD"]);
});

test("an update writes the fields that are given, and null clears one", async () => {
  const ana = newUser();
  const { changes } = await client.remember({ content: "I keep bees.", metadata: { a: "1" }, pinned: true }, ana);
  const id = changes[0]?.id ?? "";
  const { memory: edited } = await client.update(id, { ...ana, content: "I keep wasps.", pinned: undefined });
  assert.deepEqual([edited?.content, edited?.metadata, edited?.pinned], ["I keep wasps.", { a: "1" }, true]);
  await client.update(id, { ...ana, metadata: null, pinned: false, expectedRevision: edited?.revision });
  const { memory } = await client.get(id, ana);
  assert.deepEqual([memory?.content, memory?.metadata, memory?.pinned], ["I keep wasps.", {}, false]);
  assert.equal((await client.history(id, ana)).versions[0]?.content, "I keep bees.");
  await assert.rejects(client.update(id, { ...ana, importance: 5, expectedRevision: 1 }), StaleRevisionError);
  assert.match((await client.getProfile(ana)).text, /wasps/);
  assert.equal((await client.forget({ ...ana, ids: [id] })).memories, 1);
  await assert.rejects(client.get(id, ana), NotFoundError);
});

test("a setting is written alone, and can make memories wait for a yes", async () => {
  const ana = newUser();
  await client.updateSettings({ timeZone: "Asia/Shanghai", maxMemories: 7 }, ana);
  await client.updateSettings({ confirmCategories: ["CATEGORY_CONSTRAINT", "CATEGORY_FACT"], maxMemories: null }, ana);
  const { settings } = await client.getSettings(ana);
  assert.equal(settings?.timeZone, "Asia/Shanghai");
  assert.notEqual(settings.maxMemories, 7);
  const { questions } = await client.ingest([{ role: "user", content: "I'm allergic to peanuts." }], ana);
  assert.deepEqual(await all(client.list(ana)), []);
  await client.confirm(questions[0]?.id ?? "", true, ana);
  assert.equal((await all(client.list(ana))).length, 1);
});

test("a memory that is due is reviewed, and the overview shows it", async () => {
  const ana = newUser();
  await client.remember({ content: "I keep bees.", time: "2020-01-01T00:00:00Z" }, ana);
  const [due] = await all(client.review(ana));
  assert.equal(due?.concern, "CONCERN_UNCONFIRMED");
  await client.answerReview(due.memory?.id ?? "", { ...ana, yes: false });
  assert.deepEqual(await all(client.review(ana)), []);
  assert.equal((await client.getOverview({ ...ana, days: 2 })).inactiveMemories, 1);
  assert.equal((await client.getAccess()).tenant, "default");
});

test("a session's board lasts until the session ends", async () => {
  const session = { ...newUser(), sessionId: "s1" };
  await client.remember({ content: "Book the venue.", section: "SECTION_TODO" }, session);
  assert.equal((await client.getBoard(session)).todos[0]?.content, "Book the venue.");
  await client.endSession(session);
  assert.deepEqual((await client.getBoard(session)).todos, []);
  assert.deepEqual((await client.upkeep({ userId: session.userId })).changes, []);
});

test("listings go through every page, and can be taken up again", async () => {
  const ana = newUser();
  for (const name of ["a", "b", "c"]) {
    await client.ingest([{ role: "assistant", content: name }], { ...ana, sessionId: name });
    await client.remember("I keep bees.", { ...ana, project: name });
  }
  const paged = { ...ana, pageSize: 2 };
  for (const listing of [client.listSessions(paged), client.listProjects(paged)]) {
    assert.equal((await all(listing)).map(({ id }) => id).join(""), "abc");
  }
  assert.equal((await client.list({ ...paged, filter: { allProjects: true } }).toArray()).length, 3);
  const [first] = await all(client.listMessages(paged).pages());
  assert.equal(first?.entries.length, 2);
  assert.deepEqual(await stored({ ...ana, pageToken: first.nextPageToken } as typeof ana), ["assistant: c"]);
  assert.ok((await all(client.listUsers({ pageSize: 2 }))).includes(ana.userId));
});

test("an error has the daemon's reason and field", async () => {
  const ana = newUser();
  await assert.rejects(client.ingest([{ role: "robot", content: "Hi" }], ana), {
    name: "InvalidArgumentError",
    code: "INVALID_ARGUMENT",
    reason: "ERROR_REASON_INVALID_FIELD",
    field: "messages[0].role",
    mayHaveWritten: false,
  });
  await client.ingest([{ id: "1", role: "user", content: "Hi" }], ana);
  await assert.rejects(client.ingest([{ id: "1", role: "user", content: "Bye" }], ana), AlreadyExistsError);
});

test("an option that is misspelt or of the wrong type is refused, and erases nothing", async () => {
  const ana = newUser();
  await client.remember("I keep bees.", ana);
  const mistakes: [object, string][] = [
    [{ dryrun: true }, "dryrun"],
    [{ session_id: "s1" }, "session_id"],
    [{ scope: { project: "p" } }, "scope"],
    [{ dryRun: 0 }, "dryRun"],
    [{ entire: "USER" }, "entire"],
    [{ ids: "abc" }, "ids"],
    [{ userId: { id: 1 } }, "scope.userId"],
    [{ userId: Promise.resolve("ana") }, "scope.userId"],
    [{ userId: "ana\ud83d" }, "userId"],
    [{ timeoutMs: NaN }, "timeoutMs"],
  ];
  for (const [mistake, field] of mistakes) {
    await assert.rejects(client.forget({ ...ana, entire: "ENTIRE_USER", ...mistake }), { field });
  }
  await assert.rejects(client.recall("bees", undefined as never), InvalidArgumentError);
  await assert.rejects(client.ingest("I keep wasps." as never, ana), { field: "messages" });
  await assert.rejects(client.recall("bees", { ...ana, asOf: new Date("soon") }), { field: "asOf" });
  assert.equal((await all(client.list(ana))).length, 1);
});

test("an export imports as another user", async () => {
  const [ana, copy] = [newUser(), newUser()];
  await client.ingest([{ role: "user", content: "I'm allergic to peanuts." }], ana);
  const records = await all(client.export({ ...ana, pageSize: 1 }));
  const { memories, messages, refused } = await client.import(records, copy);
  assert.deepEqual([memories, messages, refused], [1, 1, []]);
  assert.deepEqual((await all(client.export(copy))).slice(1), records.slice(1));
});

test("a background ingest can be waited for", async () => {
  const ana = newUser();
  assert.ok((await client.ingest([{ role: "user", content: "I keep bees." }], { ...ana, background: true })).deferred);
  assert.ok((await client.getPending({ ...ana, waitMs: 60_000 })).pending?.done);
  assert.match((await client.recall("What do I keep?", ana)).context, /bees/);
  assert.equal((await client.refine(ana)).pending?.turns, 0);
});

test("a refusal in a bulk ingest has its reason and its field", async () => {
  const [outcome] = await all(client.bulkIngest([{ ...newUser(), messages: [{ role: "narrator", content: "Hi." }] }]));
  const { reason, field } = outcome?.refused ?? {};
  assert.deepEqual([reason, field], ["ERROR_REASON_INVALID_FIELD", "messages[0].role"]);
});

test("mask takes out credentials and nothing else", async () => {
  const { texts } = await client.mask([`Use ghp_${"a1B2".repeat(9)}.`, "Hi."]);
  assert.deepEqual(texts, ["Use [masked: GitHub token].", "Hi."]);
});
