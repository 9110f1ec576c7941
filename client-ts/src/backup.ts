/** Saves the stream of a Backup call as a file for its owner alone, which gets its name only once it is whole. */

import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";

import { type ServiceError, status } from "@grpc/grpc-js";

import { asBuffer, cancel, type Connection, pathOf } from "./connection.js";
import { RecalldError } from "./errors.js";
import type { BackupResponse } from "./gen/recalld/v1/backup.js";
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
    let missing = 0;
    try {
      for await (const part of parts(connection, deadline, signal)) {
        await file.appendFile(part.data);
        size += part.data.length;
        missing += part.missingRecords;
      }
      await file.sync();
    } finally {
      await file.close();
    }
    // It must not replace a backup that may have what it lacks.
    await rename(partial, missing > 0 ? `${path}.incomplete` : path);
    if (missing === 0) return size;
    const problem = `the backup lacks ${missing} of the store's records, which are damaged`;
    throw new RecalldError("DATA_LOSS", `${problem}; it is saved as ${path}.incomplete`, {
      reason: "ERROR_REASON_STORE_DAMAGED",
    });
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
  const decode = (bytes: Buffer) => method.responseType.decode(bytes);
  const request = new Uint8Array();
  const call = channel.makeServerStreamRequest(pathOf(method), asBuffer, decode, request, connection.headers, {
    deadline,
  });
  // Cancelling gives one more error, when nothing else listens.
  call.on("error", () => undefined);
  try {
    yield* call as AsyncIterable<BackupResponse>;
  } catch (error) {
    if (stopped) throw stopped.reason;
    const failure = error as ServiceError;
    throw failure.code === status.DEADLINE_EXCEEDED ? connection.timedOut() : connection.failure(failure);
  } finally {
    unwatch();
    cancel(call);
  }
}
