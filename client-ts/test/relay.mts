// Stands between a client and the shared daemon, and fails in the ways that a network or a busy daemon does.

import { once } from "node:events";
import { connect, createServer } from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import type { TestContext } from "node:test";

import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { status } from "@grpc/grpc-js";
import { Client } from "recalld";

import { address } from "./daemon.mjs";

/** With "lose the reply", the daemon has done the work. With the others, it never hears of the call. */
type Fault = "lose the reply" | "overloaded" | "store_full" | "hang";

const field = (number: number, value: string | Uint8Array) =>
  new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(Buffer.from(value)).finish();

function exhausted(reason: string) {
  const info = Buffer.concat([field(1, `ERROR_REASON_${reason.toUpperCase()}`), field(2, "recalld")]);
  const details = field(3, Buffer.concat([field(1, "type.googleapis.com/google.rpc.ErrorInfo"), field(2, info)]));
  return {
    "content-type": "application/grpc",
    "grpc-status": status.RESOURCE_EXHAUSTED,
    "grpc-status-details-bin": Buffer.from(details).toString("base64"),
  };
}

export async function relay(t: TestContext, ...faults: Fault[]) {
  const upstream = connect(`http://${address}`);
  const sockets = new Set<Socket>();
  const calls: string[] = [];
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const server = createServer().on("connection", (socket: Socket) => sockets.add(socket));

  server.on("stream", (stream, headers) => {
    const call = /MemoryService\/(\w+)/.exec(headers[":path"] ?? "")?.[1];
    if (call) calls.push(call);
    const fault = call && faults.shift();
    stream.on("error", () => undefined);
    if (fault === "hang") return void server.emit("hanging");
    if (fault === "overloaded" || fault === "store_full") {
      stream.respond(exhausted(fault), { endStream: true });
      return;
    }
    const forwarded = stream.pipe(upstream.request(headers)).on("error", cut);
    stream.on("close", () => forwarded.close());
    if (fault === "lose the reply") return void forwarded.once("data", cut);
    let trailers = {};
    forwarded.on("trailers", (received: object) => (trailers = received));
    forwarded.on("response", (response) => {
      if (stream.destroyed) return;
      const refused = "grpc-status" in response;
      stream.respond(response, { endStream: refused, waitForTrailers: !refused });
      if (!refused) forwarded.pipe(stream.on("wantTrailers", () => stream.sendTrailers(trailers)));
    });
  });

  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = new Client(`127.0.0.1:${(server.address() as AddressInfo).port}`);
  t.after(() => {
    client.close();
    cut();
    server.close();
    upstream.destroy();
  });
  return { client, calls, cut, hanging: () => once(server, "hanging") };
}
