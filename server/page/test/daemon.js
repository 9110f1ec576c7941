// Real daemons on scratch folders and free loopback ports. They end with this process.

/** @import { Call, Request, Response } from "../src/wire.js" */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const BINARY = resolve(process.env.RECALLD_TEST_BINARY ?? join(import.meta.dirname, "../../../target/release/recalld"));
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("RECALLD_")));
const root = mkdtempSync(join(tmpdir(), "recalld-page-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

/** Runs a command, and gives what it printed. @param {...string} args */
export const recalld = (...args) => execFileSync(BINARY, args, { env, encoding: "utf8", stdio: "pipe" }).trim();

/** @param {string[]} flags */
export async function startDaemon(listen = "127.0.0.1:0", folder = mkdtempSync(join(root, "data")), flags = []) {
  const child = spawn(BINARY, ["serve", "--listen", listen, "--data-dir", folder, ...flags], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.prependListener("exit", () => child.kill("SIGKILL"));
  let [log, address] = ["", ""];
  for await (const line of createInterface(child.stderr)) {
    log += `${line}\n`;
    address = /ready address=(\S+) /.exec(line)?.[1] ?? "";
    if (address) break;
  }
  assert.ok(address, `the daemon exited:\n${log}`);
  child.stderr.resume();
  return {
    address,
    folder,
    /**
     * @template {Call} Name
     * @param {Name} name
     * @param {Request<Name>} request
     */
    async call(name, request, key = "") {
      const headers = key ? { "x-recalld-key": key } : {};
      const response = await fetch(`http://${address}/v1/${name}`, {
        method: "POST",
        headers,
        body: JSON.stringify(request),
      });
      /** @type {unknown} */
      const body = await response.json();
      assert.ok(response.ok, JSON.stringify(body));
      return /** @type {Response<Name>} */ (body);
    },
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
  };
}
