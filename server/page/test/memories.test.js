// Browsing, and all that can be done to one memory.

import assert from "node:assert/strict";
import { test } from "node:test";

import { isAccessible, newUser, press, reads, shows } from "./browser.js";

const ROWS = ".rows .words";
const home = { attribute: "residence" };

test("memories are filtered by words, category, status and project, newest first", async (t) => {
  const ana = newUser();
  await ana.remember([{ content: "I live in Berlin.", slot: home, time: "2024-01-01T00:00:00Z" }]);
  await ana.remember([
    { content: "I live in Lisbon.", slot: home, category: "CATEGORY_FACT" },
    { content: "我喜欢喝龙井茶。", category: "CATEGORY_PREFERENCE" },
  ]);
  await ana.remember([{ content: "We deploy on Tuesdays.", category: "CATEGORY_DECISION" }], { project: "a&b=c" });
  const page = await ana.open(t, "memories");
  await reads(page, ROWS, ["We deploy on Tuesdays.", "我喜欢喝龙井茶。", "I live in Lisbon."]);
  await page.getByLabel("Project").selectOption("No project");
  await reads(page, ROWS, ["我喜欢喝龙井茶。", "I live in Lisbon."]);
  await page.getByLabel("Project").selectOption("a&b=c");
  await shows(page, "3 memories");
  await page.getByLabel("Category").selectOption("Decision");
  await reads(page, ROWS, ["We deploy on Tuesdays."]);
  await page.getByRole("searchbox").fill("LIVE");
  await shows(page, "Nothing matches");
  await page.getByLabel("Category").selectOption("Any category");
  await page.getByLabel("Status").selectOption("Replaced");
  await reads(page, ROWS, ["I live in Berlin."]);

  await press(page, "I live in Berlin.");
  await press(page, "I live in Lisbon.");
  await reads(page, ".drawer .statement", ["I live in Lisbon."]);
  await reads(page, ".timeline .said", ["I live in Berlin.", "I live in Lisbon."]);
});

test("a long list comes a page at a time, and keeps its length after a change", async (t) => {
  const ana = newUser();
  await ana.call("ingest", {
    messages: Array.from({ length: 60 }, (_, n) => ({ role: "tool", content: `Line ${n}` })),
  });
  const lines = (/** @type {number} */ first, /** @type {number} */ length) =>
    Array.from({ length }, (_, n) => `Line ${first - n}`);
  const page = await ana.open(t, "messages");
  await reads(page, ROWS, lines(59, 50));
  await press(page, "Show more");
  await reads(page, ROWS, lines(59, 60));
  await press(page, "Forget");
  await reads(page, ".losses .said", ["Line 0"]);
  await press(page, "Erase for good");
  await reads(page, ROWS, lines(59, 59));
});

test("a memory is added, edited, pinned, archived and restored, and the focus comes back to its row", async (t) => {
  const ana = newUser();
  const page = await ana.open(t, "memories");
  await shows(page, "No memories here yet");
  await press(page, "Add a memory");
  await page.keyboard.type("I keep bees.");
  await page.keyboard.press("Control+Enter");
  await page.getByRole("button", { name: "I keep bees." }).press("Enter");
  await press(page, "Edit");
  await page.getByRole("textbox").fill("I keep wasps.");
  await page.getByLabel("Importance").selectOption("5 of 5");
  await press(page, "Save");
  await reads(page, ".versions .said", ["I keep bees.", "I keep wasps."]);
  await press(page, "Pin");
  await shows(page, "Unpin");
  await page.keyboard.press("Escape");
  await reads(page, ":focus", ["I keep wasps."]);
  await page.keyboard.press("Enter");
  await press(page, "Archive");
  await reads(page, ROWS, []);
  await press(page, "Restore");
  await reads(page, ROWS, ["I keep wasps."]);
  const [memory] = (await ana.call("list", {})).memories;
  assert.deepEqual([memory?.content, memory?.pinned, memory?.importance], ["I keep wasps.", true, 5]);
});

test("an edit of a memory that has changed meanwhile shows the change, and keeps what was typed", async (t) => {
  const ana = newUser();
  const id = await ana.remember([{ content: "My car is a Volvo." }]);
  const page = await ana.open(t, "memories");
  await press(page, "My car is a Volvo.");
  await press(page, "Edit");
  await ana.call("update", { id, content: "My car is a Fiat.", importance: 1 });
  await page.getByRole("textbox").fill("My car is a Saab.");
  await press(page, "Save");
  await reads(page, "[role=alert] .said", ["My car is a Fiat."]);
  assert.deepEqual(await ana.active(), ["My car is a Fiat."]);
  await isAccessible(page);
  await press(page, "Save");
  await reads(page, ROWS, ["My car is a Saab."]);
  assert.equal((await ana.call("get", { id })).memory?.importance, 1);
});

test("a memory shows why it was kept and its words, and Forget shows what goes before it does", async (t) => {
  const ana = newUser();
  await ana.say("I'm allergic to peanuts. What is the capital of Peru?");
  const page = await ana.open(t, "memories");
  await press(page, "I'm allergic to peanuts.");
  await shows(page, "A need of health, safety or access");
  await reads(page, "blockquote > .said", ["I'm allergic to peanuts."]);
  await isAccessible(page);
  await press(page, "Forget");
  await shows(page, "This erases 1 memory and 1 sentence of a message for good");
  await isAccessible(page);
  await press(page, "Cancel");
  assert.equal((await ana.active()).length, 1);
  await press(page, "Forget");
  await press(page, "Erase for good");
  await shows(page, "No memories here yet");
  assert.doesNotMatch(JSON.stringify(await ana.call("export", {})), /peanuts/);
});

test("markup stays text in every view, and the browser would refuse it anyway", async (t) => {
  const markup = `<img src=x onerror="document.title='ran'"><b id="made">{n}</b></script>`;
  const ana = newUser(markup);
  const place = { project: markup, session_id: markup };
  const memory = { content: `I like ${markup}`, metadata: { [markup]: markup }, time: "2020-01-01T00:00:00Z" };
  await ana.remember([memory]);
  await ana.remember([{ content: markup, section: "SECTION_TODO" }], place);
  await ana.call("ingest", { messages: [{ role: "assistant", name: markup, content: markup }] }, place);
  const page = await ana.open(t, "memories");
  const staysText = async (/** @type {string} */ selector) => {
    await page.locator(selector).filter({ hasText: markup }).first().waitFor();
    assert.equal(await page.locator("#made, img[src=x]").count(), 0);
  };
  await press(page, memory.content);
  await staysText(".drawer dd");
  await press(page, "Forget");
  await staysText(".losses");
  for (const view of ["messages", "review", "profile", "board", "users", "playground"]) {
    await page.goto(page.url().replace(/#\/\w+/, `#/${view}`));
    if (view === "playground") await page.getByLabel("A query").fill(memory.content);
    await staysText("main .said");
  }
  assert.equal(await page.title(), "Playground · recalld");
  page.removeAllListeners("console");
  await assert.rejects(page.evaluate("document.body.innerHTML = '<b></b>'"), /TrustedHTML/);
});
