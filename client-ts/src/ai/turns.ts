/** Reads the AI SDK's prompts and replies as chat messages, and says which of a prompt's turns are new. */

import { createHash, randomUUID } from "node:crypto";

import type { LanguageModelMiddleware } from "ai";

type Generate = NonNullable<LanguageModelMiddleware["wrapGenerate"]>;
export type Params = Parameters<Generate>[0]["params"];
type Prompt = Params["prompt"];
type ReplyPart = Awaited<ReturnType<Generate>>["content"][number];
type Streamed = Awaited<ReturnType<NonNullable<LanguageModelMiddleware["wrapStream"]>>>["stream"];
type StreamPart = Streamed extends ReadableStream<infer Part> ? Part : never;
type PromptPart = Exclude<Prompt[number]["content"], string>[number];

export interface Turn {
  id: string;
  role: string;
  content: object[];
}

/** What one call of a model adds to a conversation. */
export interface Exchange {
  /** The user's turns and the tool results that the model has not answered yet. */
  asked: Turn[];
  answered(reply: readonly ReplyPart[]): Turn[];
}

/**
 * A turn's id is a hash of the conversation up to it, so the daemon skips one that is sent again for another answer.
 * An opening turn has no history to be known by, and may really have been said again, so it is always new.
 */
export function exchangeOf(prompt: Prompt): Exchange {
  const turns = prompt.filter((turn) => turn.role !== "system");
  // An assistant's turn at the very end is the start of the reply, not an answer.
  const end = turns.findLastIndex((turn) => turn.role !== "assistant") + 1;
  const start = turns.slice(0, end).findLastIndex((turn) => turn.role === "assistant") + 1;
  const history = createHash("sha256").update(start === 0 ? randomUUID() : "");
  const next = (role: string, parts: readonly (PromptPart | ReplyPart)[]): Turn => {
    const content = parts.flatMap(blocksOf);
    history.update(JSON.stringify([role, content]));
    return { id: history.copy().digest("hex").slice(0, 32), role, content };
  };
  const hasText = (turn: Turn) => turn.content.length > 0;
  const all = turns.slice(0, end).map((turn) => next(turn.role, turn.content));
  return { asked: all.slice(start).filter(hasText), answered: (reply) => [next("assistant", reply)].filter(hasText) };
}

/** Passes a stream on as it comes, and holds only its finish until `finished` is done. A reply that failed is empty. */
export function replyRecorder(
  finished: (reply: readonly ReplyPart[]) => Promise<void>,
): TransformStream<StreamPart, StreamPart> {
  const reply: ReplyPart[] = [];
  const open = new Map<string, { type: "text"; text: string }>();
  let failed = false;
  return new TransformStream({
    async transform(part, out) {
      if (part.type === "text-delta") {
        const text = open.get(part.id) ?? { type: "text", text: "" };
        if (!open.has(part.id)) reply.push(text);
        open.set(part.id, text);
        text.text += part.delta;
      }
      if (part.type === "text-end") open.delete(part.id);
      if (part.type === "tool-call" || (part.type === "tool-result" && !part.preliminary)) reply.push(part);
      if (part.type === "error") failed = true;
      if (part.type === "finish") await finished(failed ? [] : reply);
      out.enqueue(part);
    },
  });
}

export function textOf(parts: readonly PromptPart[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** A part as Anthropic's content blocks, which the daemon reads. Files and reasoning, which it drops, are not sent. */
function blocksOf(part: PromptPart | ReplyPart): object[] {
  if (part.type === "text") return part.text ? [{ type: "text", text: part.text }] : [];
  if (part.type === "tool-call") return [{ type: "tool_use", name: part.toolName, input: part.input }];
  if (part.type !== "tool-result") return [];
  if (!("output" in part)) return [toolResult(part.result)];
  if (part.output.type === "content") {
    return part.output.value.flatMap((piece) => ("text" in piece ? [toolResult(piece.text)] : []));
  }
  return "value" in part.output ? [toolResult(part.output.value)] : [];
}

function toolResult(value: unknown): object {
  return { type: "tool_result", content: typeof value === "string" ? value : JSON.stringify(value) };
}
