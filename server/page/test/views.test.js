// The review, the playground, the profile, the board, the overview and the settings.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { daemon, isAccessible, newUser, press, reads, shows } from "./browser.js";
import { recalld } from "./daemon.js";

const time = "2020-01-01T00:00:00Z";

test("each item of the review is answered with one key", async (t) => {
  const ana = newUser();
  await ana.remember([{ content: "I live in Berlin.", pinned: true }]);
  await ana.say("I moved to Lisbon.");
  await ana.remember(["I keep bees.", "My car is a Volvo.", "I speak Finnish."].map((content) => ({ content, time })));
  await ana.call("update_settings", { settings: { confirm_categories: ["CATEGORY_FACT", "CATEGORY_CONSTRAINT"] } });
  await ana.say("I'm allergic to peanuts.");
  const page = await ana.open(t, "review");
  const answer = async (/** @type {string} */ statement, /** @type {string} */ key) => {
    await reads(page, ".due .statement", [statement]);
    await page.keyboard.press(key);
  };
  await reads(page, ".count", ["5"]);
  await answer("I'm allergic to peanuts.", "y");
  await reads(page, ".later .words", ["I moved to Lisbon."]);
  await isAccessible(page);
  await answer("I live in Berlin.", "n");
  await reads(page, ".due .statement", ["I keep bees."]);
  // The second half of a double click is not an answer to the next memory.
  await page.getByRole("button", { name: "No longer true" }).dispatchEvent("click", { detail: 2 });
  await answer("I keep bees.", "s");
  await answer("My car is a Volvo.", "e");
  await page.getByRole("textbox").clear();
  await page.keyboard.type("My car is a fast Nissan, yes.");
  await press(page, "Save");
  await answer("I speak Finnish.", "f");
  await press(page, "Erase for good");
  await press(page, "Start again");
  await answer("I keep bees.", "Y");
  await shows(page, "Nothing to review");
  await reads(page, ".count", [""]);
  const left = ["I moved to Lisbon.", "I keep bees.", "My car is a fast Nissan, yes.", "I'm allergic to peanuts."];
  assert.deepEqual(await ana.active(), left);
});

test("the playground shows verdicts, hits, scores and the exact block, and changes nothing", async (t) => {
  const ana = newUser();
  await ana.remember([{ content: "I am allergic to shellfish." }]);
  const held = () =>
    Promise.all([
      ana.call("export", {}),
      ana.call("get_overview", {}).then(({ hours }) => hours.filter(({ recalls }) => recalls)),
    ]);
  const before = await held();
  const page = await ana.open(t, "playground");
  await page.getByLabel("A message from the user").fill("I live in Porto. What is the capital of Peru?");
  await reads(page, ".verdicts .tag", ["Kept", "Passed over"]);
  const query = "What am I allergic to?";
  await page.getByLabel("A query").fill(query);
  await reads(page, ".hit .words", ["I am allergic to shellfish."]);
  await shows(page, "Shared words");
  await isAccessible(page);
  assert.deepEqual(await held(), before);
  await reads(page, "pre", [(await ana.call("recall", { query })).context]);
});

test("the profile and the latest session's board are shown, and a session can be forgotten", async (t) => {
  const ana = newUser();
  await ana.remember([{ content: "I keep bees." }]);
  await ana.remember([{ content: "Book the venue.", section: "SECTION_TODO", time }], { session_id: "party" });
  await ana.remember([{ content: "Fix the invoices.", section: "SECTION_TASK" }], {
    project: "shop",
    session_id: "s1",
  });
  const page = await ana.open(t, "profile");
  await reads(page, "pre", [(await ana.call("get_profile", {})).text]);
  await page.getByRole("link", { name: "Board" }).click();
  await reads(page, ".task .words", ["Fix the invoices."]);
  await page.getByLabel("Session").selectOption({ index: 1 });
  await reads(page, ".todos .words", ["Book the venue."]);
  await press(page, "Forget this session");
  await press(page, "Erase for good");
  await reads(page, ".board .words", ["Fix the invoices."]);
});

test("the overview counts what is held, what was corrected and how recalls went", async (t) => {
  const ana = newUser();
  await ana.call("recall", { query: "Do I keep bees?" });
  await ana.call("update", { id: await ana.remember([{ content: "I keep wasps." }]), content: "I keep bees." });
  await ana.call("recall", { query: "Do I keep bees?" });
  const page = await ana.open(t, "overview", { timezoneId: "America/St_Johns" });
  await reads(page, ".tiles > :not(:nth-child(3)) dd", ["1", "0", "50%"]);
  await page.getByLabel("Period").selectOption("Last 7 days");
  await reads(page, ".chart:nth-child(2) td:text-is('1')", ["1"]);
  await page.getByText("Show as a table").first().click();
  await reads(page, ".chart:first-child tbody td:last-child", ["1", "0", "0", "0", "0", "0", "0"]);
  await isAccessible(page);
});

test("settings are saved, the export imports back, and a user can be erased", async (t) => {
  const [ana, copy] = [newUser(), newUser()];
  await ana.say("Remember that I keep bees.");
  await ana.call("update_settings", { settings: { confirm_categories: ["CATEGORY_FACT"] } });
  const page = await ana.open(t, "settings");
  await page.getByRole("checkbox", { name: "Fact" }).uncheck();
  await shows(page, "Saved.");
  await Promise.all([page.waitForResponse(/update_settings/), page.getByRole("radio", { name: /^Light/ }).check()]);
  const { settings } = await ana.call("get_settings", {});
  assert.deepEqual([settings?.strength, settings?.confirm_categories], ["STRENGTH_LIGHT", []]);

  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  const file = join(daemon.folder, "..", download.suggestedFilename());
  copyFileSync(await download.path(), file);
  recalld("import", "--server", daemon.address, "--user", copy.user_id, file);
  assert.deepEqual([await copy.active(), (await copy.active()).length], [await ana.active(), 1]);

  await press(page, "Forget everything");
  await shows(page, "This erases 1 memory and 1 message for good");
  await press(page, "Erase for good");
  await shows(page, "Erased 1 memory and 1 message.");
  assert.deepEqual(await ana.active(), []);
});
