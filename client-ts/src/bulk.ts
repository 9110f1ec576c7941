/**
 * BulkIngest for `Client`: keeps a bounded number of requests under way, and yields their outcomes in order.
 *
 * When the stream breaks, the unanswered requests go again on a new one, if the daemon would skip those it has stored.
 */

import type { Connection } from "./connection.js";
import { Bell, Duplex } from "./duplex.js";
import { errorOf, invalid, RecalldError } from "./errors.js";
import {
  BulkIngestRequest,
  type BulkIngestResponse,
  type IngestRequest,
  type IngestResponse,
} from "./gen/recalld/v1/ingest.js";
import { type ErrorReason, MemoryServiceDefinition } from "./gen/recalld/v1/service.js";
import { isObject, recognisable } from "./messages.js";
import { type CallOptions, encode, type Fields, shaped } from "./request.js";
import { Attempts, defaultTimeout } from "./retry.js";
import { onAbort } from "./signal.js";
import { Source } from "./source.js";

/** One ingest of many: its scope, with `messages`, `memories` or both. */
export type BulkRequest = Fields<IngestRequest>;

/** What became of one request. A refused one wrote nothing, unless its error says that it may have. */
export type BulkOutcome =
  { ingested: IngestResponse; refused?: undefined } | { ingested?: undefined; refused: RecalldError };

const MOST_UNANSWERED = 64;
const MOST_UNANSWERED_BYTES = 32 * 2 ** 20;

interface Sent {
  bytes: Uint8Array;
  replayable: boolean;
}

export async function* bulkIngest(
  connection: Connection,
  requests: AsyncIterable<BulkRequest> | Iterable<BulkRequest>,
  { signal, timeoutMs }: CallOptions,
): AsyncGenerator<BulkOutcome, void, undefined> {
  const bell = new Bell();
  const open = () => new Duplex(connection, MemoryServiceDefinition.methods.bulkIngest, signal, bell);
  const source = new Source(requests, "requests", bell);
  /** A request that cannot be encoded waits here as its refusal, to be yielded in its turn. */
  const unanswered: (Sent | RecalldError)[] = [];
  let attempts = new Attempts(connection, signal);
  let call: Duplex<BulkIngestResponse> | undefined;
  let timer: NodeJS.Timeout | undefined;
  const stopListening = onAbort(signal, bell.ring);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const sent = unanswered.filter((entry): entry is Sent => !(entry instanceof RecalldError));
      const bytes = sent.reduce((sum, request) => sum + request.bytes.length, 0);
      const next =
        unanswered[0] instanceof RecalldError ? { refused: unanswered[0] } : outcomeOf(call?.received.shift());
      if (next) {
        unanswered.shift();
        clearTimeout(timer);
        timer = undefined;
        attempts = new Attempts(connection, signal);
        yield next;
        continue;
      }
      if (call?.outcome) {
        clearTimeout(timer);
        timer = undefined;
        const error = call.outcome.failed
          ? call.outcome.error
          : new RecalldError("INTERNAL", "the daemon ended the stream early");
        const effect = !call.connected ? "read" : sent.every((request) => request.replayable) ? "replayable" : "write";
        if (sent.length > 0) await attempts.failed(error, effect);
        call = sent.length > 0 ? open() : undefined;
        for (const request of sent) call?.write(request.bytes);
        continue;
      }
      const step = unanswered.length < MOST_UNANSWERED && bytes < MOST_UNANSWERED_BYTES ? source.take() : undefined;
      if (step?.state === "value") {
        const request = prepared(step.value);
        unanswered.push(request);
        if (!(request instanceof RecalldError)) (call ??= open()).write(request.bytes);
        continue;
      }
      // What was sent before the caller's iterable failed is still reported.
      if (step?.state === "failed" && sent.length === 0) throw step.error;
      if (step && sent.length === 0) return;
      if (sent.length > 0)
        timer ??= setTimeout(() => call?.fail(connection.timedOut()), timeoutMs ?? defaultTimeout(bytes));
      await bell.rung();
    }
  } finally {
    stopListening();
    clearTimeout(timer);
    call?.close();
    await source.close();
  }
}

function prepared(request: BulkRequest): Sent | RecalldError {
  if (!isObject(request)) return invalid("requests", "must each be an object");
  try {
    const { fields, replayable } = recognisable(request);
    return { bytes: encode(BulkIngestRequest, { ingest: shaped(fields) }), replayable };
  } catch (error) {
    if (error instanceof RecalldError) return error;
    throw error;
  }
}

function outcomeOf(response: BulkIngestResponse | undefined): BulkOutcome | undefined {
  if (response?.ingested) return { ingested: response.ingested };
  if (!response) return undefined;
  const { code = -1, message = "the outcome is of an unknown kind", reason, field } = response.refused ?? {};
  const refused = errorOf(code, message, {
    reason: reason ? (reason as ErrorReason) : undefined,
    field: field === "" ? undefined : field,
  });
  refused.mayHaveWritten = refused.code === "UNAVAILABLE";
  return { refused };
}
