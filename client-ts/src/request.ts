/**
 * Turns a method's options into a request's bytes.
 *
 * The generated encoders drop an unknown field and coerce a wrong type. That would let `dryrun` erase, and make one
 * user of every `userId` that is an object. So a request is read back, and refused if any of it did not survive.
 */

import { invalid } from "./errors.js";
import { type ChatMessage, messageJson } from "./messages.js";

const MOST_BYTES = 32 * 2 ** 20;

/** A `Date`, or RFC 3339 text. Text can carry an offset, which says which day "yesterday" was. */
export type Time = Date | string;

type TimeField = "time" | "since" | "until" | "asOf" | `${string}At`;

/** A generated message as a caller writes it: every field is optional, and a time may be a `Date`. */
export type Input<T> = T extends (infer Entry)[]
  ? readonly Input<Entry>[]
  : T extends object
    ? string extends keyof T
      ? T
      : {
          [K in keyof T]?:
            (K extends TimeField ? Time : K extends "messages" ? readonly ChatMessage[] : Input<T[K]>) | undefined;
        }
    : T;

/** On whose behalf, and where, a call is made. */
export interface ScopeOptions {
  userId: string;
  /** A call in a project sees its items, and those with no project. A call with none sees only the latter. */
  project?: string | undefined;
  /** A conversation within the project. */
  sessionId?: string | undefined;
}

/** What every call takes. */
export interface CallOptions {
  /** Stops the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Bounds the call, retries included. `Infinity` is no bound. */
  timeoutMs?: number | undefined;
}

/** A request's fields with its scope spread out, less those that the method takes as arguments. */
export type Fields<Request, Arguments extends keyof Request = never> = Input<Omit<Request, "scope" | Arguments>> &
  ("scope" extends keyof Request ? ScopeOptions : unknown);

/** The options of the method that sends `Request`. */
export type Options<Request, Arguments extends keyof Request = never> = Fields<Request, Arguments> & CallOptions;

/** The options of an update. `null` clears a field. */
export type Changes<T> = { [K in keyof Input<T>]: Input<T>[K] | null };

/** The generated functions of a message. */
export interface Codec<T> {
  encode(message: T): { finish(): Uint8Array };
  decode(bytes: Uint8Array): T;
  fromPartial(partial: never): T;
}

/** A call, as the generated service describes it. */
export interface Method<Request, Response> {
  name: string;
  requestType: Codec<Request>;
  responseType: Codec<Response>;
}

/** `fields` in the shape of a request: the scope gathered, and chat messages as JSON. */
export function shaped(fields: object): Record<string, unknown> {
  const { userId, project, sessionId, messages, ...request } = fields as Record<string, unknown>;
  if ("scope" in request) throw invalid("scope", "is no option; give userId, project and sessionId themselves");
  for (const [field, id] of Object.entries({ userId, project, sessionId })) {
    // Encoding would make one id of all that differ only there.
    if (typeof id === "string" && !id.isWellFormed()) throw invalid(field, "holds half of a surrogate pair");
  }
  if (messages != null && !Array.isArray(messages)) throw invalid("messages", "must be an array");
  return {
    ...request,
    scope: (userId ?? project ?? sessionId) == null ? undefined : { userId, project, sessionId },
    messages: messages?.map((message, n) => ({ json: messageJson(message, `messages[${n}]`) })),
  };
}

/** The fields that an update writes: every one that is given, so that `null` or an empty value clears it. */
export function maskOf(changes: object): string[] {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return given.map(([field]) => field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
}

export function encode<T>(codec: Codec<T>, request: object): Uint8Array {
  const given = withTimesAsText(request, "") as object;
  const write = (partial: object) => codec.encode(codec.fromPartial(partial as never)).finish();
  let bytes;
  try {
    bytes = write(given);
  } catch (error) {
    throw invalid(culprit(given, write), `has a value of the wrong type or range (${String(error)})`);
  }
  // The daemon would refuse it too, but only after it was sent, and by ending the stream that it is part of.
  if (bytes.length > MOST_BYTES) throw invalid("request", "is larger than 32 MiB; send it in parts");
  checkSurvived(given, codec.decode(bytes), "");
  return bytes;
}

const within = (path: string, field: string) => (path ? `${path}.${field}` : field);

function withTimesAsText(value: unknown, path: string, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw invalid(path, "is an invalid Date");
    return value.toISOString();
  }
  if (depth > 8) throw invalid(path, "is nested too deeply");
  if (Array.isArray(value)) return value.map((entry, n) => withTimesAsText(entry, `${path}[${n}]`, depth + 1));
  // A Map or a Promise would pass for an empty object.
  if (Symbol.toStringTag in value) throw invalid(path, `cannot be a ${String(value[Symbol.toStringTag])}`);
  const fields = Object.entries(value).filter(([, entry]) => entry != null);
  return Object.fromEntries(fields.map(([key, entry]) => [key, withTimesAsText(entry, within(path, key), depth + 1)]));
}

function culprit(given: object, write: (partial: object) => unknown): string {
  for (const [field, value] of Object.entries(given)) {
    try {
      write({ [field]: value as unknown });
    } catch {
      return field;
    }
  }
  return "options";
}

function checkSurvived(given: unknown, sent: unknown, path: string): void {
  if (typeof given !== typeof sent) throw invalid(path, `must be of type ${typeof sent}, not ${typeof given}`);
  if (sent === "UNRECOGNIZED" && given !== sent) throw invalid(path, 'must be a full name, such as "STATUS_ACTIVE"');
  if (typeof given !== "object" || given === null) return;
  if (Array.isArray(given) && !Array.isArray(sent)) throw invalid(path, "must be an object, not an array");
  const survivors = sent as Record<string, unknown>;
  for (const [key, value] of Object.entries(given)) {
    const field = Array.isArray(given) ? `${path}[${key}]` : within(path, key);
    if (!Object.hasOwn(survivors, key)) throw invalid(field, "is no option of this call");
    checkSurvived(value, survivors[key], field);
  }
}
