import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import { Client, ConnectionError, PermissionDeniedError, UnauthenticatedError } from "recalld";

import { address, all, BINARY, newUser, node, nowhere, run, scratch, startDaemon } from "./daemon.mjs";

const ASK = `new (require("recalld").Client)().getSettings({ userId: "ana" }).then((it) => console.log(it.settings.strength))`;

test("an address may be a URL, or name localhost", async () => {
  for (const form of [`http://${address}`, `http://${address}/`, ` ${address.replace("127.0.0.1", "localhost")}\n`]) {
    assert.ok((await new Client(form).getSettings(newUser())).settings);
  }
  assert.equal(new Client().address, "127.0.0.1:7707");
});

test("a malformed address or key is refused at once, and is not quoted", () => {
  for (const form of [
    "",
    "localhost",
    `ftp://${address}`,
    `${address}/v1`,
    "127.0.0.1:99999",
    `http://a:secret@${address}`,
  ]) {
    assert.throws(() => new Client(form), { message: /^address: must be HOST:PORT(?!.*secret)/ });
  }
  assert.throws(() => new Client({ address } as never), { field: "address" });
  assert.throws(() => new Client(address, { api_key: "secret" } as never), { field: "api_key" });
  assert.throws(() => new Client(address, { apiKey: "secret\nkey" }), { message: /^apiKey(?!.*secret)/ });
  assert.doesNotMatch(inspect(new Client(address, { apiKey: "secret" }), { depth: 9 }), /secret/);
});

test("a daemon that is down is named, by calls and streams alike", async () => {
  const absent = new Client(nowhere());
  const named = (error: unknown) =>
    error instanceof ConnectionError &&
    !error.mayHaveWritten &&
    error.message.includes(`${absent.address}; is the daemon down?`);
  await assert.rejects(absent.remember("I keep bees.", newUser()), named);
  await assert.rejects(all(absent.bulkIngest([newUser()])), named);
  await assert.rejects(all(absent.recallStream(newUser())), named);
});

test("a client with TLS or a socket, and a key, outlives its daemon", async (t) => {
  const folder = scratch();
  const [data, socket, cert, key] = [join(folder, "d"), join(folder, "s"), join(folder, "cert"), join(folder, "key")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext";
  await run("openssl", [...request.split(" "), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]);
  const flags = ["--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key, "--socket", socket];
  const daemon = await startDaemon(flags, data);
  const [ana, https] = [newUser(), `https://${/127\.0\.0\.1:\d+/.exec(daemon.address)?.[0] ?? ""}`];
  await new Client(https, { tlsCa: cert }).remember("I keep bees.", ana);

  await t.test("a certificate that is unknown, or for another name, is refused", async () => {
    await assert.rejects(new Client(https).getSettings(ana), /certificate/);
    await assert.rejects(new Client(https.replace("127.0.0.1", "localhost"), { tlsCa: cert }).getSettings(ana), /cert/);
    assert.throws(() => new Client(https, { tlsCa: join(folder, "absent") }), { field: "tlsCa" });
  });

  const apiKey = (await run(BINARY, ["key", "create", "--right", "read", "--data-dir", data])).stdout;
  const reader = new Client(`unix:${socket}`, { apiKey });
  assert.equal((await all(reader.list(ana))).length, 1);
  await daemon.kill();
  await assert.rejects(reader.getSettings(ana), /is the daemon down.*\(connect ECONNREFUSED [^(]*\/s\)$/);
  const again = await startDaemon([...flags, "--stream-idle-seconds", "1"], data);
  t.after(again.kill);
  assert.equal((await all(reader.list(ana))).length, 1);

  await t.test("the key decides what is allowed", async () => {
    await assert.rejects(reader.remember("I keep wasps.", ana), PermissionDeniedError);
    await assert.rejects(all(reader.bulkIngest([ana])), PermissionDeniedError);
    await assert.rejects(new Client(`unix://${socket}`).getSettings(ana), UnauthenticatedError);
  });

  await t.test("a stream that the daemon ends for silence says so", async () => {
    await assert.rejects(all(reader.recallStream(ana)), { name: "DeadlineExceededError", message: /sent nothing/ });
  });

  await t.test("the address, the key and the authority come from the environment", async () => {
    const RECALLD_SERVER = `https://${/127\.0\.0\.1:\d+/.exec(again.address)?.[0] ?? ""}`;
    assert.match(await node(["-e", ASK], { RECALLD_SERVER, RECALLD_API_KEY: apiKey, RECALLD_TLS_CA: cert }), /NORMAL/);
  });
});

test("a proxy variable does not divert loopback traffic", async (t) => {
  let diverted = 0;
  const proxy = createServer((socket) => {
    diverted++;
    socket.destroy();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = { grpc_proxy: url, https_proxy: url, http_proxy: url, no_proxy: "", no_grpc_proxy: "" };
  for (const RECALLD_SERVER of [address, address.replace("127.0.0.1", "localhost")]) {
    assert.match(await node(["-e", ASK], { ...env, RECALLD_SERVER }), /NORMAL/);
  }
  assert.equal(diverted, 0);
});

test("ESM and CommonJS load the same classes, and neither an idle client nor a closed stream holds the process", async () => {
  const script = `
    import { createRequire } from "node:module";
    import { Client, RecalldError } from "recalld";
    import { recalldMiddleware } from "recalld/ai";
    const require = createRequire(import.meta.url);
    const client = new Client();
    await client.getSettings({ userId: "ana" });
    for await (const _ of client.bulkIngest([{ userId: "ana" }]));
    for (let ticks = 0; ticks < 10; ticks++) {
      const stream = client.recallStream({ userId: "ana" });
      for (let n = 0; n < ticks; n++) await null;
      stream.close();
    }
    await new Client("${nowhere()}").getSettings({ userId: "ana" }).catch(() => {});
    console.log(require("recalld").RecalldError === RecalldError, require("recalld/ai").recalldMiddleware === recalldMiddleware);`;
  assert.equal(await node(["--input-type=module", "-e", script]), "true true\n");
});
