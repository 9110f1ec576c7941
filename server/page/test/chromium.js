// The machine's own Chromium. Playwright downloads none.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

export function startChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.RECALLD_TEST_CHROMIUM ?? onPath.find((path) => existsSync(path));
  assert.ok(executablePath, "this needs chromium on the PATH, or its path in RECALLD_TEST_CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-sync"] });
}
