/**
 * The channel to one daemon, and what its failures mean.
 *
 * A call is sent only on a channel that is ready. So a daemon that is down is told apart from a reply that was lost,
 * and a channel that failed is replaced, not left to wait out gRPC's backoff.
 */

import { type Client as Channel, connectivityState, Metadata, type ServiceError, status } from "@grpc/grpc-js";

import { dialler } from "./address.js";
import { ConnectionError, DeadlineExceededError, detailsOf, errorOf, invalid, RecalldError } from "./errors.js";
import { MemoryServiceDefinition } from "./gen/recalld/v1/service.js";
import { onAbort } from "./signal.js";

const CONNECT_MS = 5000;
/** The system's own words, within those of grpc-js. */
const SOCKET_ERROR = /Last error: (?:Error: )?(.+?)\.?(?: Resolution note.*)?\)$/s;
const HEALTH = "/grpc.health.v1.Health/Check";

export const pathOf = (method: { name: string }) => `/${MemoryServiceDefinition.fullName}/${method.name}`;
export const asBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** grpc-js misses a cancellation in the same tick as the call's start, and leaves the call open at the daemon. */
export const cancel = (call: { cancel(): void }): void => void setImmediate(() => call.cancel());

/** A call that could not be sent, since there was no connection. */
export class Unreachable extends ConnectionError {
  override name = "ConnectionError";
}

export class Connection {
  readonly headers = new Metadata();

  readonly #address: string;
  readonly #dial: () => Channel;
  readonly #underWay = new Set<(reason: unknown) => void>();
  #channel: Channel | undefined;
  #dialledAt = 0;
  #closed = false;

  constructor(address: string, apiKey: string | undefined, tlsCa: string | undefined) {
    this.#address = address;
    this.#dial = dialler(address, tlsCa);
    if (!apiKey) return;
    // grpc-js would quote a key that it refuses.
    if (!/^[!-~]+$/.test(apiKey)) throw invalid("apiKey", "must be printable ASCII, with no spaces");
    this.headers.set("authorization", `Bearer ${apiKey}`);
  }

  /** A channel that is connected. */
  async ready(deadline: number, signal: AbortSignal | undefined): Promise<Channel> {
    if (this.#state() === connectivityState.READY && this.#channel) return this.#channel;
    const channel = this.#renewed();
    try {
      // Only a call is told why a connection failed. Any answer to this one will do.
      await this.exchange(channel, HEALTH, new Uint8Array(), Math.min(deadline, Date.now() + CONNECT_MS), signal);
    } catch (error) {
      if (!(error instanceof RecalldError) || error.code === "CANCELLED" || signal?.aborted) throw error;
      if (channel.getChannel().getConnectivityState(false) === connectivityState.READY) return channel;
      const timedOut = error instanceof DeadlineExceededError;
      if (timedOut && Date.now() >= deadline - 1) throw error;
      const why = timedOut ? "it did not answer" : (SOCKET_ERROR.exec(error.message)?.[1] ?? error.message);
      const message = `cannot reach recalld at ${this.#address}; is the daemon down? Start it with \`recalld serve\``;
      throw new Unreachable("UNAVAILABLE", `${message} (${why})`);
    }
    return channel;
  }

  /** One attempt at a unary call. */
  exchange(
    channel: Channel,
    path: string,
    request: Uint8Array,
    deadline: number,
    signal?: AbortSignal,
  ): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const unwatch = this.watch(signal, (reason) => {
        unwatch();
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- the caller chose it
        reject(reason);
        cancel(call);
      });
      const done = (error: ServiceError | null, response?: Buffer) => {
        unwatch();
        if (error) reject(error.code === status.DEADLINE_EXCEEDED ? this.timedOut() : this.failure(error));
        else resolve(response ?? Buffer.alloc(0));
      };
      const call = channel.makeUnaryRequest(
        path,
        asBuffer,
        (bytes) => bytes,
        request,
        this.headers,
        { deadline },
        done,
      );
    });
  }

  /** Throws if the signal has aborted or the client is closed. Otherwise calls `stop` when either happens. */
  watch(signal: AbortSignal | undefined, stop: (reason: unknown) => void): () => void {
    signal?.throwIfAborted();
    if (this.#closed) throw closed();
    const stopListening = onAbort(signal, () => stop(signal?.reason));
    this.#underWay.add(stop);
    return () => {
      stopListening();
      this.#underWay.delete(stop);
    };
  }

  failure({ code, details: message, metadata }: ServiceError): RecalldError {
    const details = detailsOf(metadata);
    if (details.reason) return errorOf(code, message, details);
    // grpc-js gives these two for some of the ways in which a socket breaks.
    const broke = (code === status.CANCELLED || code === status.INTERNAL) && this.#state() !== connectivityState.READY;
    if (code !== status.UNAVAILABLE && !broke) return errorOf(code, message);
    return new ConnectionError("UNAVAILABLE", `lost the connection to recalld at ${this.#address} (${message})`);
  }

  timedOut(): RecalldError {
    return new DeadlineExceededError("DEADLINE_EXCEEDED", `recalld at ${this.#address} did not answer in time`);
  }

  close(): void {
    this.#closed = true;
    for (const stop of this.#underWay) stop(closed());
    this.#channel?.close();
  }

  #state(): connectivityState | undefined {
    return this.#channel?.getChannel().getConnectivityState(false);
  }

  /** The channel that is connecting now, or else a new one. */
  #renewed(): Channel {
    if (this.#closed) throw closed();
    const failed = this.#state() === connectivityState.TRANSIENT_FAILURE;
    if (this.#channel && !failed && Date.now() - this.#dialledAt < CONNECT_MS) return this.#channel;
    // Calls that are under way on it go on to their end.
    this.#channel?.close();
    this.#dialledAt = Date.now();
    return (this.#channel = this.#dial());
  }
}

const closed = () => new RecalldError("CANCELLED", "the client is closed");
