import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { client, newUser } from "./daemon.mjs";

test("a backup is a whole file, and one that fails leaves it alone", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "recalld-backup-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "monday");
  await client.remember("My boat is called Zephyrine.", newUser());
  const size = await client.backup(path);
  await assert.rejects(client.backup(path, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const saved = readFileSync(path);
  assert.deepEqual([saved.length, readdirSync(folder)], [size, ["monday"]]);
  assert.ok(saved.subarray(0, 15).equals(Buffer.from("recalld backup\n")) && saved.includes("Zephyrine"));
});
