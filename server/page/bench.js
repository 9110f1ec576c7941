// Times the page on a user of 100,000 items, four fifths of them memories: `npm run bench -- [DATA_DIR]`.
//
// A data directory that is given is filled once, and kept. The model is the tiny one of the tests, since no view that is
// timed embeds anything.

/** @import { Request } from "./src/wire.js" */
import { join } from "node:path";

import { startChromium } from "./test/chromium.js";
import { startDaemon } from "./test/daemon.js";

const [ITEMS, BATCH, ROUNDS] = [100_000, 5000, 5];
const scope = { user_id: "ana" };
const model = join(import.meta.dirname, "../infer/fixtures/tiny-embedder");
const daemon = await startDaemon(undefined, process.argv[2], ["--model", model]);

/** @param {number} n @returns {NonNullable<Request<"import">["records"]>[number]} */
function record(n) {
  const time = new Date(Date.now() - (ITEMS - n) * 600_000).toISOString();
  const content = n % 2 ? `The supplier of part ${n} delivers on Tuesdays.` : `第${n}号零件的供应商每周二送货。`;
  const place = { project: `project ${Math.floor(n / 100) % 10}`, session_id: `s${Math.floor(n / 100)}` };
  const item = { id: String(n).padStart(10, "0"), time, recorded_at: time, ...place };
  if (n % 5 === 0) return { message: { ...item, message_id: item.id, role: "user", content } };
  const version = { content, revision: 1, recorded_at: time, origin: { time } };
  return {
    memory: {
      ...item,
      versions: [{ ...version, status: "STATUS_ACTIVE", action: "ACTION_ADDED" }],
      revision: 1,
      tier: "TIER_LONG_TERM",
      category: "CATEGORY_FACT",
      importance: 3,
      confidence: 1,
      confirmed_at: time,
    },
  };
}

const held = await daemon.call("get_overview", { scope });
for (let first = held.active_memories + held.messages; first < ITEMS; first += BATCH) {
  const records = Array.from({ length: BATCH }, (_, n) => record(first + n));
  const [refusal] = (await daemon.call("import", { scope, records })).refused;
  if (refusal) throw new Error(refusal.message);
}

const browser = await startChromium();
const page = await browser.newPage({ locale: "en" });
/** @type {Map<string, number[]>} */
const times = new Map();

/** From running `script` in the page to the first frame that has `selector`. */
async function time(/** @type {string} */ name, /** @type {string} */ script, /** @type {string} */ selector) {
  /** @type {number} */
  const took = await page.evaluate(`(async () => {
    const started = performance.now();
    ${script};
    do await new Promise(requestAnimationFrame); while (!document.querySelector(${JSON.stringify(selector)}));
    return performance.now() - started;
  })()`);
  times.set(name, [...(times.get(name) ?? []), took]);
}

const visit = (/** @type {string} */ view) => `location.hash = "#/${view}?user=ana&project=project+1"`;
const search = `document.querySelector("input").value = "part 12341 "; document.querySelector("input").dispatchEvent(new Event("input"))`;
await page.goto(`http://${daemon.address}/#/users`);
await page.locator(".person").waitFor();
for (let round = 0; round < ROUNDS; round++) {
  await time("Memories", `location.hash = "#/memories?user=ana"`, ".row:nth-child(50)");
  await time("Show more", `document.querySelector(".more").click()`, ".row:nth-child(100)");
  await time("A search, with its 150 ms pause", search, ".row:only-child");
  await time("One memory", `document.querySelector(".row button").click()`, ".timeline");
  await time("Review", `location.hash = "#/review?user=ana"`, ".due");
  await time(
    "An answer",
    `window.asked = document.querySelector(".due"); asked.className = ""; asked.querySelector(".answer-yes").click()`,
    ".due",
  );
  await time("Profile", visit("profile"), ".block");
  await time("Board", `location.hash = "#/board?user=ana"`, ".inline select");
  await time("Overview", visit("overview"), ".chart");
}
for (const [name, taken] of times) {
  const [median = 0, slowest = 0] = [taken.sort((a, b) => a - b)[ROUNDS >> 1], taken.at(-1)];
  console.log(`${name}: median ${median.toFixed(0)} ms, slowest ${slowest.toFixed(0)} ms`);
}
await Promise.all([browser.close(), daemon.stop()]);
