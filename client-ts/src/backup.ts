/** Saves the stream of a Backup call as a file for its owner alone, which gets its name only once it is whole. */

import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";

import { type ServiceError, status } from "@grpc/grpc-js";

import { asBuffer, cancel, type Connection, pathOf } from "./connection.js";
import { MemoryServiceDefinition } from "./gen/recalld/v1/service.js";

const method = MemoryServiceDefinition.methods.backup;

export async function backup(
  connection: Connection,
  path: string,
  deadline: number,
  signal: AbortSignal | undefined,
): Promise<number> {
  const partial = `${path}.${randomUUID()}.partial`;
  const file = await open(partial, "wx", 0o600);
  try {
    let size = 0;
    try {
      for await (const part of parts(connection, deadline, signal)) {
        await file.appendFile(part);
        size += part.length;
      }
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(partial, path);
    return size;
  } finally {
    await rm(partial, { force: true });
  }
}

async function* parts(connection: Connection, deadline: number, signal: AbortSignal | undefined) {
  const channel = await connection.ready(deadline, signal);
  let stopped: { reason: unknown } | undefined;
  const unwatch = connection.watch(signal, (reason) => {
    stopped = { reason };
    cancel(call);
  });
  const decode = (bytes: Buffer) => method.responseType.decode(bytes).data;
  const request = new Uint8Array();
  const call = channel.makeServerStreamRequest(pathOf(method), asBuffer, decode, request, connection.headers, {
    deadline,
  });
  // Cancelling gives one more error, when nothing else listens.
  call.on("error", () => undefined);
  try {
    yield* call as AsyncIterable<Uint8Array>;
  } catch (error) {
    if (stopped) throw stopped.reason;
    const failure = error as ServiceError;
    throw failure.code === status.DEADLINE_EXCEEDED ? connection.timedOut() : connection.failure(failure);
  } finally {
    unwatch();
    cancel(call);
  }
}
