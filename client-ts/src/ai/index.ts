/** `recalld/ai`: memory for any model of the Vercel AI SDK. Only types are taken from `ai`. */

import type { LanguageModelMiddleware } from "ai";

import type { Client } from "../client.js";
import { invalid } from "../errors.js";
import { GetContextRequest } from "../gen/recalld/v1/recall.js";
import { encode, type Fields, shaped } from "../request.js";
import { checkedTimeout } from "../retry.js";
import { exchangeOf, type Params, replyRecorder, textOf, type Turn } from "./turns.js";

/** The options of `getContext`, of which `omitRecentTurns` is true by default, and these. */
export type MiddlewareOptions = Fields<GetContextRequest, "query"> & {
  /** Whether new turns are stored. The default is true. */
  ingest?: boolean | undefined;
  /** The longest that a call waits for memory, before the model and again after it. The default is 3,000. */
  timeoutMs?: number | undefined;
  /** Is told when memory fails, and the call goes on without it. The default prints a warning. */
  onError?: ((error: unknown) => void) | undefined;
};

/** Adds what is remembered to the last user turn of each prompt, and stores the new turns and the reply. */
export function recalldMiddleware(client: Client, options: MiddlewareOptions): LanguageModelMiddleware {
  const { ingest = true, timeoutMs = 3000, onError = warn, omitRecentTurns = true, ...fields } = options;
  const { userId, project, sessionId, timeZone } = fields;
  // A mistake in the options must not pass for an outage, which calls survive.
  if (!userId) throw invalid("userId", "is missing; say whose memory this is");
  encode(GetContextRequest, shaped(fields));
  const patience = checkedTimeout(timeoutMs);

  async function withContext(params: Params): Promise<Params> {
    const { prompt, abortSignal: signal } = params;
    const at = prompt.findLastIndex((turn) => turn.role === "user");
    const turn = prompt[at];
    if (turn?.role !== "user") return params;
    try {
      const { context } = await client.getContext(textOf(turn.content), {
        ...fields,
        omitRecentTurns,
        timeoutMs,
        signal,
      });
      if (!context) return params;
      // Here, and not in the system prompt, it leaves the earlier turns in the provider's prompt cache.
      const content = [{ type: "text" as const, text: `${context}\n\n` }, ...turn.content];
      return { ...params, prompt: prompt.with(at, { ...turn, content }) };
    } catch (error) {
      signal?.throwIfAborted();
      onError(error);
      return params;
    }
  }

  async function store(turns: Turn[]): Promise<void> {
    if (ingest && turns.length > 0) await client.ingest(turns, { userId, project, sessionId, timeZone }).catch(onError);
  }

  /** Waits so that the next call sees these turns. Storing that takes too long goes on behind the call. */
  function settled(storing: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(resolve, patience);
      storing.finally(() => clearTimeout(timer)).then(resolve, reject);
    });
  }

  // Turns are read from the caller's own prompt, so what is added is never stored, and only once the model has taken
  // the call, so that the SDK's retries store nothing twice.
  return {
    specificationVersion: "v3",

    async wrapGenerate({ model, params }) {
      const result = await model.doGenerate(await withContext(params));
      const exchange = exchangeOf(params.prompt);
      await settled(store([...exchange.asked, ...exchange.answered(result.content)]));
      return result;
    },

    async wrapStream({ model, params }) {
      const result = await model.doStream(await withContext(params));
      const exchange = exchangeOf(params.prompt);
      // What the user said counts even if the reply is cut short, and then nothing awaits this.
      const asked = store(exchange.asked);
      asked.catch(() => undefined);
      const recorder = replyRecorder((reply) => settled(asked.then(() => store(exchange.answered(reply)))));
      return { ...result, stream: result.stream.pipeThrough(recorder) };
    },
  };
}

function warn(error: unknown): void {
  console.warn(`recalld: this call goes on without memory: ${error instanceof Error ? error.message : String(error)}`);
}
