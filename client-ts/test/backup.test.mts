import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Server, ServerCredentials, type ServerWritableStream } from "@grpc/grpc-js";
import { Client } from "recalld";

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

test("a backup that lacks damaged records is an error, and is saved under another name", async (t) => {
  const [folder, server] = [mkdtempSync(join(tmpdir(), "recalld-backup-")), new Server()];
  // As protobuf: the data "hi", and two missing records.
  const answer = (call: ServerWritableStream<Buffer, Buffer>) => {
    call.write(Buffer.from([10, 2, 104, 105, 16, 2]));
    call.end();
  };
  const same = (bytes: Buffer) => bytes;
  server.register("/recalld.v1.MemoryService/Backup", answer, same, same, "serverStream");
  const port = await new Promise<number>((bound) =>
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) => bound(port)),
  );
  const damaged = new Client(`127.0.0.1:${port}`);
  t.after(() => {
    damaged.close();
    server.forceShutdown();
    rmSync(folder, { recursive: true });
  });
  await assert.rejects(damaged.backup(join(folder, "monday")), { code: "DATA_LOSS", message: /lacks 2/ });
  assert.deepEqual(readdirSync(folder), ["monday.incomplete"]);
});
