/** A call that streams both ways, for BulkIngest and RecallStream. Writing to it never waits and never throws. */

import type { ClientDuplexStream, ServiceError } from "@grpc/grpc-js";

import { asBuffer, cancel, type Connection, pathOf } from "./connection.js";
import type { Method } from "./request.js";

/** Wakes whoever waits for something to change. Unlike `Promise.race`, it holds nothing for a promise that stays pending. */
export class Bell {
  #waiting: (() => void)[] = [];

  readonly ring = (): void => {
    for (const wake of this.#waiting.splice(0)) wake();
  };

  rung(): Promise<void> {
    return new Promise((wake) => this.#waiting.push(wake));
  }
}

export class Duplex<Response> {
  /** The responses that have come and are not yet taken. */
  readonly received: Response[] = [];
  /** Set when no more will come. */
  outcome: { failed: false } | { failed: true; error: unknown } | undefined;

  readonly #bell: Bell;
  readonly #unwatch: () => void;
  readonly #connecting = new AbortController();
  /** What was written before the connection was ready. `null` is the end. */
  readonly #early: (Uint8Array | null)[] = [];
  #call: ClientDuplexStream<Uint8Array, Response> | undefined;

  /** `bell` rings at each response, and at the end. */
  constructor(connection: Connection, method: Method<unknown, Response>, signal: AbortSignal | undefined, bell: Bell) {
    this.#bell = bell;
    this.#unwatch = connection.watch(signal, (reason) => this.fail(reason));
    this.#open(connection, method).catch((error: unknown) => this.fail(error));
  }

  /** Whether anything written may have reached the daemon. */
  get connected(): boolean {
    return this.#call !== undefined;
  }

  /** Sends a request, or with `null`, says that there are no more. */
  write(request: Uint8Array | null): void {
    if (this.outcome) return;
    if (!this.#call) this.#early.push(request);
    else if (request) this.#call.write(request);
    else this.#call.end();
  }

  fail(error: unknown): void {
    this.#finish({ failed: true, error });
  }

  close(): void {
    this.#finish({ failed: false });
  }

  async #open(connection: Connection, method: Method<unknown, Response>): Promise<void> {
    const channel = await connection.ready(Infinity, this.#connecting.signal);
    if (this.outcome) return;
    const decode = (bytes: Buffer) => method.responseType.decode(bytes);
    const call = channel.makeBidiStreamRequest(pathOf(method), asBuffer, decode, connection.headers);
    let failure: unknown;
    call.on("data", (response: Response) => {
      if (!this.outcome) this.received.push(response);
      this.#bell.ring();
    });
    // grpc-js gives the error ahead of the responses that it still holds, and the end after them.
    call.on("error", (error: ServiceError) => (failure ??= connection.failure(error)));
    call.on("end", () => (failure ? this.fail(failure) : this.close()));
    this.#call = call;
    for (const request of this.#early.splice(0)) this.write(request);
  }

  #finish(outcome: NonNullable<typeof this.outcome>): void {
    if (this.outcome) return;
    this.outcome = outcome;
    this.#unwatch();
    this.#early.length = 0;
    if (this.#call) cancel(this.#call);
    else this.#connecting.abort();
    this.#bell.ring();
  }
}
