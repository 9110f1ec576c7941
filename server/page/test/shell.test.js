// Arriving, keys, a daemon that is down, and every view in each language, theme and width.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { isAccessible, newUser, openTab, press, reads, shows } from "./browser.js";
import { recalld, startDaemon } from "./daemon.js";

test("a daemon is met empty, gains keys, and goes down and comes back", async (t) => {
  let daemon = await startDaemon();
  t.after(() => daemon.stop());
  const page = await openTab(t, `http://${daemon.address}/`);
  await shows(page, "Nobody is remembered yet");
  await isAccessible(page);
  await daemon.call("ingest", {
    scope: { user_id: "ana" },
    memories: [{ content: "I keep bees.", time: "2020-01-01T00:00:00Z" }],
  });
  await page.reload();
  await reads(page, ".row button", ["I keep bees."]);

  const key = recalld("key", "create", "--right", "read", "--data-dir", daemon.folder);
  /** @type {string[]} */
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  await page.getByRole("link", { name: "Profile" }).click();
  await page.getByLabel("API key").fill("密钥");
  await page.keyboard.press("Enter");
  await shows(page, "That key is unknown");
  await isAccessible(page);
  await page.getByLabel("API key").fill(` ${key} `);
  await page.keyboard.press("Enter");
  await shows(page, "Read-only key");
  await page.reload();
  await press(page, "I keep bees.");
  await shows(page, "Why it was kept");
  await reads(page, ".drawer .actions", []);
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Review" }).click();
  await reads(page, ".due kbd", ["S"]);
  await page.getByRole("link", { name: "Switch user" }).click();
  await shows(page, "Listing users needs a key");
  assert.ok(![...urls, page.url(), await page.evaluate(() => JSON.stringify(localStorage))].join().includes(key));

  await daemon.stop();
  await page.getByLabel("User id").fill("ana");
  await page.keyboard.press("Enter");
  await shows(page, "The daemon is not answering");
  daemon = await startDaemon(daemon.address, daemon.folder);
  await press(page, "Try again");
  await reads(page, ".row button", ["I keep bees."]);
  await press(page, "Sign out");
  await shows(page, "This daemon needs an API key");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("every view is accessible on a dark Chinese phone, and the language and theme can be changed", async (t) => {
  const ana = newUser();
  await ana.say("我对花生过敏。");
  await ana.remember(
    [
      { content: "我会拉小提琴。", time: "2020-01-01T00:00:00Z" },
      { content: "订场地。", section: "SECTION_TODO" },
    ],
    { session_id: "s1" },
  );
  const page = await ana.open(t, "memories", {
    locale: "zh-CN",
    colorScheme: "dark",
    viewport: { width: 340, height: 700 },
  });
  for (const name of ["记忆", "消息", "复核", "画像", "看板", "试验场", "概览", "设置"]) {
    await page.getByRole("link", { name }).first().click();
    await reads(page, "h1", [name]);
    await isAccessible(page);
  }
  await press(page, "切换浅色或深色");
  await press(page, "English");
  await reads(page, "h1", ["Settings"]);
  await page.reload();
  await reads(page, "html[lang=en] h1", ["Settings"]);
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "light");
  await isAccessible(page);
});

test("Chinese has every English string, with the same blanks to fill", () => {
  const blanks = (/** @type {string} */ language) => {
    /** @type {unknown} */
    const strings = JSON.parse(readFileSync(new URL(`../src/strings/${language}.json`, import.meta.url), "utf8"));
    const shared = Object.entries(/** @type {Record<string, string>} */ (strings)).filter(
      ([key]) => !/^reason:|\.one$/.test(key),
    );
    return Object.fromEntries(shared.map(([key, text]) => [key, text.match(/\{\w+\}/g)?.sort()]));
  };
  assert.deepEqual(blanks("zh"), blanks("en"));
});
