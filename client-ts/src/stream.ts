/** RecallStream for `Client`: the stream itself, and the wrapper that feeds it a model's tokens. */

import type { Connection } from "./connection.js";
import { Bell, Duplex } from "./duplex.js";
import { invalid, RecalldError } from "./errors.js";
import { MemoryServiceDefinition } from "./gen/recalld/v1/service.js";
import {
  type Push,
  RecallStreamRequest,
  type RecallStreamResponse,
  type StreamOptions,
  type Withdrawal,
} from "./gen/recalld/v1/stream.js";
import { encode, type Options, shaped } from "./request.js";
import { checkedTimeout, defaultTimeout } from "./retry.js";
import { onAbort } from "./signal.js";
import { Source } from "./source.js";

/** An item has become relevant, or one that the prompt has no longer holds. */
export type RecallEvent = ({ type: "push" } & Push) | ({ type: "withdrawal" } & Withdrawal);

/** One of the caller's tokens, as it was, or an event of the stream that it feeds. */
export type TokenEvent<Token> = { type: "token"; token: Token } | RecallEvent;

export type TokenOptions<Token> = Options<StreamOptions> & {
  /** The text of a token that is no string, such as a chunk from a provider's SDK. */
  textOf?: ((token: Token) => string | null | undefined) | undefined;
  /** Is told if recall fails, and the tokens go on without it. The default is to throw. */
  onError?: ((error: RecalldError) => void) | undefined;
};

/**
 * Takes text as it is written, and yields each memory as it becomes relevant.
 *
 * Sending never waits for the daemon. A failure is thrown by the iteration, and leaving the iteration closes the stream.
 */
export interface RecallStream extends AsyncIterable<RecallEvent> {
  /** Adds text, such as a model's next token. */
  send(text: string): void;
  /** Replaces all the text so far, as a user's draft does. */
  draft(text: string): void;
  /** Says that no more text will come. The iteration ends after what the rest of the text brings. */
  end(): void;
  /** Stops at once. */
  close(): void;
}

export class OpenStream implements RecallStream {
  readonly bell = new Bell();

  readonly #call: Duplex<RecallStreamResponse>;
  readonly #signal: AbortSignal | undefined;
  readonly #timedOut: () => void;
  #timer: NodeJS.Timeout | undefined;
  #ended = false;

  constructor(connection: Connection, { signal, timeoutMs, ...fields }: Options<StreamOptions>) {
    const [opening, bound] = [encode(RecallStreamRequest, { open: shaped(fields) }), checkedTimeout(timeoutMs)];
    this.#signal = signal;
    this.#call = new Duplex(connection, MemoryServiceDefinition.methods.recallStream, signal, this.bell);
    this.#call.write(opening);
    this.#timedOut = () => this.#call.fail(connection.timedOut());
    if (bound !== undefined) this.#timer = setTimeout(this.#timedOut, bound).unref();
  }

  send(text: string): void {
    this.#write("text", text);
  }

  draft(text: string): void {
    this.#write("draft", text);
  }

  end(): void {
    if (!this.#ended) this.#call.write(null);
    this.#ended = true;
    // Until now the stream could rightly be silent for any time.
    this.#timer ??= setTimeout(this.#timedOut, defaultTimeout(0)).unref();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#call.received.length = 0;
    this.#call.close();
  }

  /** The next event if it has come, or "done". It throws the stream's failure after the events that came before it. */
  take(): RecallEvent | "done" | undefined {
    this.#signal?.throwIfAborted();
    const { received, outcome } = this.#call;
    for (let response; (response = received.shift());) {
      if (response.push) return { type: "push", ...response.push };
      if (response.withdrawal) return { type: "withdrawal", ...response.withdrawal };
    }
    if (outcome?.failed) throw outcome.error;
    return outcome && "done";
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<RecallEvent, void, undefined> {
    try {
      for (let event; (event = this.take()) !== "done";) {
        if (event) yield event;
        else await this.bell.rung();
      }
    } finally {
      this.close();
    }
  }

  #write(step: "text" | "draft", text: unknown): void {
    if (typeof text !== "string") throw invalid(step, "must be a string");
    if (this.#ended) throw invalid(step, "cannot be sent after end()");
    this.#call.write(RecallStreamRequest.encode({ [step]: text }).finish());
  }
}

export async function* withRecall<Token>(
  connection: Connection,
  tokens: AsyncIterable<Token> | Iterable<Token>,
  { textOf = asText, onError, ...options }: TokenOptions<Token>,
): AsyncGenerator<TokenEvent<Token>, void, undefined> {
  const stream = new OpenStream(connection, options);
  const take = () => {
    try {
      return stream.take();
    } catch (error) {
      if (!onError || !(error instanceof RecalldError) || options.signal?.aborted) throw error;
      onError(error);
      return "done";
    }
  };
  let source: Source<Token> | undefined;
  let recalling = true;
  const stopListening = onAbort(options.signal, stream.bell.ring);
  try {
    source = new Source(tokens, "tokens", stream.bell);
    for (;;) {
      options.signal?.throwIfAborted();
      const event = recalling ? take() : undefined;
      if (event === "done") recalling = false;
      else if (event) {
        yield event;
        continue;
      }
      const step = source.take();
      if (step?.state === "failed") throw step.error;
      if (step?.state === "value") {
        const text = textOf(step.value);
        if (text) stream.send(text);
        yield { type: "token", token: step.value };
        continue;
      }
      if (step && !recalling) return;
      if (step) stream.end();
      await stream.bell.rung();
    }
  } finally {
    stopListening();
    stream.close();
    await source?.close();
  }
}

function asText(token: unknown): string {
  if (typeof token !== "string") throw invalid("tokens", "must be strings, unless textOf says how to read them");
  return token;
}
