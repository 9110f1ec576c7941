/** The errors that calls reject with, and the one place where a gRPC status becomes one. */

import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { type Metadata, status } from "@grpc/grpc-js";

import type { ErrorReason } from "./gen/recalld/v1/service.js";

/** The name of a gRPC status. */
export type Code = keyof typeof status;

interface Details {
  reason?: ErrorReason | undefined;
  field?: string | undefined;
}

/** Any failure of a call, but for an abort. It holds neither the API key nor users' text. */
export class RecalldError extends Error {
  readonly code: Code;
  /** The daemon's reason, if the failure was the daemon's to give. */
  readonly reason: ErrorReason | undefined;
  /** The field at fault, such as `messages[0].role`. */
  readonly field: string | undefined;
  /** Whether the call may have changed something all the same, as when its reply was lost. */
  mayHaveWritten = false;

  constructor(code: Code, message: string, { reason, field }: Details = {}) {
    super(message);
    this.name = new.target.name;
    this.code = code;
    this.reason = reason;
    this.field = field;
  }
}

/** A field is missing, malformed or past a limit. */
export class InvalidArgumentError extends RecalldError {}
/** The scope holds no such item. */
export class NotFoundError extends RecalldError {}
/** The session has a different message under this id. */
export class AlreadyExistsError extends RecalldError {}
/** The memory is no longer at `expectedRevision`. */
export class StaleRevisionError extends RecalldError {}
/** The API key is missing, unknown or revoked. */
export class UnauthenticatedError extends RecalldError {}
/** The API key lacks a right, or the daemon does not serve this host name. */
export class PermissionDeniedError extends RecalldError {}
/** The daemon had too much under way, and did nothing. */
export class OverloadedError extends RecalldError {}
/** The daemon's disk is full, and nothing was written. Reads and `forget` go on. */
export class StoreFullError extends RecalldError {}
/** The time ran out. */
export class DeadlineExceededError extends RecalldError {}
/** The daemon, its disk or a model is out of service. */
export class UnavailableError extends RecalldError {}
/** The daemon is down, or the connection to it broke. */
export class ConnectionError extends UnavailableError {}

const CLASSES: Partial<Record<Code, typeof RecalldError>> = {
  INVALID_ARGUMENT: InvalidArgumentError,
  OUT_OF_RANGE: InvalidArgumentError,
  NOT_FOUND: NotFoundError,
  ALREADY_EXISTS: AlreadyExistsError,
  ABORTED: StaleRevisionError,
  UNAUTHENTICATED: UnauthenticatedError,
  PERMISSION_DENIED: PermissionDeniedError,
  RESOURCE_EXHAUSTED: OverloadedError,
  DEADLINE_EXCEEDED: DeadlineExceededError,
  UNAVAILABLE: UnavailableError,
};

/** An argument that is refused before anything is sent. */
export function invalid(field: string, problem: string): InvalidArgumentError {
  const reason = "ERROR_REASON_INVALID_FIELD";
  return new InvalidArgumentError("INVALID_ARGUMENT", `${field}: ${problem}`, { reason, field });
}

export function errorOf(number: number, message: string, details?: Details): RecalldError {
  const code = (status[number] ?? "UNKNOWN") as Code;
  const kind = details?.reason === "ERROR_REASON_STORE_FULL" ? StoreFullError : (CLASSES[code] ?? RecalldError);
  return new kind(code, message, details);
}

/** What the `google.rpc.ErrorInfo` in a failed call's trailers says. */
export function detailsOf(trailers: Metadata): Details {
  const [bytes] = trailers.get("grpc-status-details-bin");
  if (!(bytes instanceof Uint8Array)) return {};
  try {
    const any = values(bytes, 3).find((detail) => text(detail, 1).endsWith("/google.rpc.ErrorInfo"));
    const info = any && values(any, 2)[0];
    if (!info || text(info, 2) !== "recalld") return {};
    const field = values(info, 3).find((entry) => text(entry, 1) === "field");
    return { reason: text(info, 1) as ErrorReason, field: field && text(field, 2) };
  } catch {
    // Details that a proxy has mangled must not hide the status.
    return {};
  }
}

/** Every value of a message's length-delimited field `number`. */
function values(message: Uint8Array, number: number): Uint8Array[] {
  const reader = new BinaryReader(message);
  const found = [];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === number && type === WireType.LengthDelimited) found.push(reader.bytes());
    else reader.skip(type);
  }
  return found;
}

function text(message: Uint8Array, number: number): string {
  return new TextDecoder().decode(values(message, number)[0]);
}
