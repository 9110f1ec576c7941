/** How long a call may take, and when it is sent again. */

import { type Connection, pathOf, Unreachable } from "./connection.js";
import { ConnectionError, invalid, RecalldError } from "./errors.js";

/**
 * What it would do to send a request twice: nothing since it only reads, nothing since the daemon skips the second,
 * or something.
 */
export type Effect = "read" | "replayable" | "write";

const USUAL_MS = 30_000;
/** The first rerank downloads a model. */
const RERANK_MS = 600_000;
/** Far less than one slow core embeds. */
const BYTES_PER_MS = 2;
/** Node's timers hold no more. */
const LONGEST_MS = 2 ** 31 - 1;
const PAUSES_MS = [25, 100, 400, 1000];

export function checkedTimeout(timeoutMs: number | undefined): number | undefined {
  if (timeoutMs === undefined) return undefined;
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0)) throw invalid("timeoutMs", "must be a number, 0 or more");
  return Math.min(timeoutMs, LONGEST_MS);
}

export function defaultTimeout(requestBytes: number, rerank = false): number {
  return (rerank ? RERANK_MS : USUAL_MS) + Math.ceil(requestBytes / BYTES_PER_MS);
}

/** Counts the attempts at one request. */
export class Attempts {
  readonly #connection: Connection;
  readonly #signal: AbortSignal | undefined;
  #failures = 0;
  #wasLost = false;
  #mayHaveLanded = false;

  constructor(connection: Connection, signal: AbortSignal | undefined) {
    this.#connection = connection;
    this.#signal = signal;
  }

  /** Pauses if the request may be sent again after `error`, and throws if not. */
  async failed(error: unknown, effect: Effect, deadline = Infinity): Promise<void> {
    this.#signal?.throwIfAborted();
    if (!(error instanceof RecalldError)) throw error;
    const lost = error instanceof ConnectionError && !(error instanceof Unreachable);
    const inDoubt = lost || error.reason === "ERROR_REASON_STORE_UNAVAILABLE";
    this.#mayHaveLanded ||= effect !== "read" && (inDoubt || ["DEADLINE_EXCEEDED", "CANCELLED"].includes(error.code));
    this.#wasLost ||= lost;
    // A daemon that was there a moment ago may be restarting. One that never was is reported at once.
    const mayReturn = error instanceof Unreachable && this.#wasLost;
    const isSafe = error.reason === "ERROR_REASON_OVERLOADED" || mayReturn || (inDoubt && effect !== "write");
    // Clients that failed together must not come back together.
    const pause = (PAUSES_MS[this.#failures++] ?? Infinity) * (0.5 + Math.random());
    if (isSafe && Date.now() + pause < deadline) return this.#pause(pause);
    error.mayHaveWritten = this.#mayHaveLanded;
    // It was made in a callback of gRPC's, whose stack does not lead to the caller.
    Error.captureStackTrace(error);
    throw error;
  }

  #pause(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      // The next attempt throws if it was stopped.
      const resume = () => {
        clearTimeout(timer);
        unwatch();
        resolve();
      };
      const unwatch = this.#connection.watch(this.#signal, resume);
      const timer = setTimeout(resume, milliseconds);
    });
  }
}

/** Makes a unary call, as many times as is safe. */
export async function send(
  connection: Connection,
  method: { name: string },
  request: Uint8Array,
  { effect, timeoutMs, signal }: { effect: Effect; timeoutMs: number; signal: AbortSignal | undefined },
): Promise<Uint8Array> {
  const deadline = Date.now() + timeoutMs;
  const attempts = new Attempts(connection, signal);
  for (;;) {
    let sent = false;
    try {
      const channel = await connection.ready(deadline, signal);
      sent = true;
      return await connection.exchange(channel, pathOf(method), request, deadline, signal);
    } catch (error) {
      await attempts.failed(error, sent ? effect : "read", deadline);
    }
  }
}
