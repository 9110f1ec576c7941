// Real daemons on scratch folders and free loopback ports. They end with this process.

import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { Client, type ScopeOptions } from "recalld";

export const PACKAGE = resolve(import.meta.dirname, "..");
export const BINARY = resolve(process.env.RECALLD_TEST_BINARY ?? join(PACKAGE, "../target/release/recalld"));

for (const name of Object.keys(process.env)) {
  if (/^(RECALLD_(?!TEST_)|OPENAI_|ANTHROPIC_)/.test(name)) Reflect.deleteProperty(process.env, name);
}

const root = mkdtempSync(join(tmpdir(), "recalld-ts-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

export const scratch = () => mkdtempSync(join(root, "t"));
export const newUser = () => ({ userId: randomUUID() });
export const run = promisify(execFile);

export async function startDaemon(flags = ["--listen", "127.0.0.1:0"], folder = scratch()) {
  const log = join(scratch(), "log");
  const output = openSync(log, "w");
  const child = spawn(BINARY, ["serve", "--data-dir", folder, ...flags], { stdio: ["ignore", output, output] });
  await once(child, "spawn");
  child.unref();
  process.prependListener("exit", () => child.kill("SIGKILL"));
  const kill = async () => {
    child.ref();
    child.kill("SIGKILL");
    await once(child, "exit");
  };
  for (;;) {
    const address = /ready address=(\S+) /.exec(readFileSync(log, "utf8"))?.[1];
    if (address) return { address, kill };
    if (child.exitCode !== null || child.signalCode)
      throw new Error(`the daemon exited:\n${readFileSync(log, "utf8")}`);
    await setTimeout(20);
  }
}

/** The daemon that tests share, each as a `newUser`. */
export const { address } = await startDaemon();
export const client = new Client(address);

/** An address at which nothing listens. */
export const nowhere = () => `unix:${join(scratch(), "absent.sock")}`;

export async function stored(scope: ScopeOptions) {
  return (await client.listMessages(scope).toArray()).map(({ role, content }) => `${role}: ${content}`);
}

export async function all<T>(values: AsyncIterable<T>) {
  const found = [];
  for await (const value of values) found.push(value);
  return found;
}

/** Runs Node in the package's folder until it exits by itself, and gives what it printed. */
export async function node(args: string[], env: Record<string, string> = {}, input = "") {
  const options = { cwd: PACKAGE, env: { ...process.env, RECALLD_SERVER: address, ...env }, timeout: 120_000 };
  const running = run(process.execPath, args, options);
  running.child.stdin?.end(input);
  return (await running).stdout;
}
