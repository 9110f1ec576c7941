/** Chat messages, which go to the daemon as the JSON that their SDK would send. Flattening them is the daemon's job. */

import { randomUUID } from "node:crypto";

import { invalid } from "./errors.js";

interface KnownFields {
  /** `user`, `assistant`, `system` or `tool`. Tool calls and outputs of the Responses API have a `type` instead. */
  role?: string | undefined;
  type?: string | null | undefined;
  /** Text, or content blocks. */
  content?: unknown;
  /** Unique within the session. Sending the same message again does nothing, even after it was forgotten. */
  id?: string | null | undefined;
  /** The speaker. */
  name?: string | null | undefined;
  /** When it was said. The default is now. */
  time?: Date | string | undefined;
  /** Labels for `filter.metadata`, whose values are strings. */
  metadata?: object | null | undefined;
}

/** A message or a Responses item as the OpenAI or Anthropic SDK has it, to which `id`, `time` and `metadata` may be added. */
// The first form admits the SDKs' interfaces, which have no index signature; the second, literals with further fields.
export type ChatMessage = KnownFields | (KnownFields & Record<string, unknown>);

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function messageJson(message: unknown, path: string): string {
  if (!isObject(message)) throw invalid(path, 'must be an object, such as { role: "user", content: "Hello" }');
  if (message.time instanceof Date && Number.isNaN(message.time.getTime())) {
    throw invalid(`${path}.time`, "is an invalid Date");
  }
  try {
    // Half an emoji, as left by `slice`, becomes U+FFFD, as it does in any other field.
    return JSON.stringify(message, (_, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
  } catch (error) {
    throw invalid(path, `cannot be written as JSON (${String(error)})`);
  }
}

/**
 * An ingest's fields, and whether the daemon would skip all of it if it came twice.
 *
 * The daemon knows a message again by its id or its time, so one with neither gets an id here. It cannot know a
 * memory again: a replay would reinforce it, or bring it back after a newer one.
 */
export function recognisable(ingest: { messages?: unknown; memories?: readonly unknown[] | undefined }): {
  fields: object;
  replayable: boolean;
} {
  const withId = (message: unknown) =>
    isObject(message) && !message.id && !message.time ? { ...message, id: randomUUID() } : message;
  const messages = Array.isArray(ingest.messages) ? ingest.messages.map(withId) : ingest.messages;
  return { fields: { ...ingest, messages }, replayable: !ingest.memories?.length };
}
