// Writes src/gen from ../proto. With --check, it changes nothing, and fails if src/gen is out of date.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";

/** @param {string} folder */
function sources(folder) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));
  return new Map(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
}

const committed = "src/gen";
const fresh = mkdtempSync(join(tmpdir(), "recalld-gen-"));
try {
  execFileSync(process.execPath, ["node_modules/@bufbuild/buf/bin/buf", "generate", "-o", fresh], { stdio: "inherit" });
  if (!process.argv.includes("--check")) {
    rmSync(committed, { recursive: true, force: true });
    cpSync(fresh, committed, { recursive: true });
  } else if (!isDeepStrictEqual(sources(fresh), sources(committed))) {
    console.error("client-ts/src/gen does not match proto/; run `npm run generate` in client-ts");
    process.exitCode = 1;
  }
} finally {
  rmSync(fresh, { recursive: true });
}
