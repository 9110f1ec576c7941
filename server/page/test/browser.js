// One Chromium and one daemon for all tests. Each test has a tab and a user of its own.

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Page } from "playwright-core" */
/** @import { Call, Request } from "../src/wire.js" */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after } from "node:test";

import axe from "axe-core";

import { startChromium } from "./chromium.js";
import { startDaemon } from "./daemon.js";

export const [browser, daemon] = await Promise.all([startChromium(), startDaemon()]);
after(() => Promise.all([browser.close(), daemon.stop()]));

/**
 * Opens a tab. The test fails if the page throws, breaks its content security policy or calls another host.
 * @param {TestContext} test
 * @param {string} url
 * @param {BrowserContextOptions} [options]
 */
export async function openTab(test, url, options) {
  const page = await browser.newPage({ locale: "en-GB", reducedMotion: "reduce", ...options });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().includes(new URL(url).origin) || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** A new user of the shared daemon. */
export function newUser(user_id = /** @type {string} */ (randomUUID())) {
  /**
   * @template {Call} Name
   * @param {Name} name
   * @param {Request<Name>} request
   */
  const call = (name, request, place = {}) =>
    daemon.call(name, Object.assign({ scope: { user_id, ...place } }, request));
  return {
    user_id,
    call,
    /** @param {string} content */
    say: (content, place = {}) =>
      call("ingest", { messages: [{ role: "user", content }] }, { session_id: "s1", ...place }),
    /** Gives the first one's id. @param {NonNullable<Request<"ingest">["memories"]>} memories */
    async remember(memories, place = {}) {
      const { changes } = await call("ingest", { memories }, place);
      return changes.find(({ action }) => action === "ACTION_ADDED")?.id ?? "";
    },
    /** The words of the active memories, oldest first. */
    active: async () => (await call("list", { filter: { all_projects: true } })).memories.map(({ content }) => content),
    /** @param {TestContext} test @param {string} view @param {BrowserContextOptions} [options] */
    open: (test, view, options) =>
      openTab(test, `http://${daemon.address}/#/${view}?user=${encodeURIComponent(user_id)}`, options),
  };
}

/** @param {Page} page @param {string | RegExp} name */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();

/** Waits until a text is on show. @param {Page} page @param {string | RegExp} text */
export const shows = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/** Waits until the elements have these texts. @param {Page} page @param {string} selector @param {string[]} texts */
export async function reads(page, selector, texts) {
  const deadline = Date.now() + 30_000;
  const found = () => page.locator(selector).allTextContents();
  while (String(await found()) !== String(texts) && Date.now() < deadline) await page.waitForTimeout(20);
  assert.deepEqual(await found(), texts);
}

/** Once the page has settled, it passes axe's checks, and is no wider than its window. @param {Page} page */
export async function isAccessible(page) {
  await reads(page, ".waiting, [aria-busy=true]", []);
  await page.evaluate(`window.axe || (() => { ${axe.source} })(), 0`);
  /** @type {axe.Result[]} */
  const violations = await page.evaluate(
    "axe.run({ resultTypes: ['violations'], preload: false }).then((it) => it.violations)",
  );
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`),
  );
  assert.deepEqual(found, [], page.url());
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is too wide`);
}
