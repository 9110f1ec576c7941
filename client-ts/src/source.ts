/** Reads a caller's iterable one step at a time without waiting on it, so that the daemon's responses are not held up. */

import type { Bell } from "./duplex.js";
import { invalid } from "./errors.js";

type Step<T> = { state: "value"; value: T } | { state: "done" } | { state: "failed"; error: unknown };

export class Source<T> {
  readonly #iterator: AsyncIterator<T> | Iterator<T>;
  readonly #bell: Bell;
  #step: Step<T> | "awaited" | undefined;

  /** `bell` rings when a step has come. */
  constructor(values: AsyncIterable<T> | Iterable<T>, field: string, bell: Bell) {
    const iterable = Object(values) as Partial<AsyncIterable<T> & Iterable<T>>;
    const iterator = iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]?.();
    if (!iterator) throw invalid(field, "must be an iterable or an async iterable");
    this.#iterator = iterator;
    this.#bell = bell;
  }

  /** The next step if it has come. If not, it is asked for. */
  take(): Step<T> | undefined {
    const step = this.#step;
    if (step === undefined) void this.#pull();
    if (typeof step !== "object") return undefined;
    if (step.state === "value") this.#step = undefined;
    return step;
  }

  /** Tells the iterable to stop, as leaving a `for await` does. */
  async close(): Promise<void> {
    if (typeof this.#step === "object" && this.#step.state !== "value") return;
    const stopped = (async () => this.#iterator.return?.())();
    // A generator stops only after the step that it is working on, which may never come.
    if (this.#step === "awaited") stopped.catch(() => undefined);
    else await stopped;
  }

  async #pull(): Promise<void> {
    this.#step = "awaited";
    try {
      const next = await (async () => this.#iterator.next())();
      this.#step = next.done ? { state: "done" } : { state: "value", value: next.value };
    } catch (error) {
      this.#step = { state: "failed", error };
    }
    this.#bell.ring();
  }
}
