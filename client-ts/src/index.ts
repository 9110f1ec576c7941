export type { BulkOutcome, BulkRequest } from "./bulk.js";
export { Client, type ClientOptions } from "./client.js";
export {
  AlreadyExistsError,
  type Code,
  ConnectionError,
  DeadlineExceededError,
  InvalidArgumentError,
  NotFoundError,
  OverloadedError,
  PermissionDeniedError,
  RecalldError,
  StaleRevisionError,
  StoreFullError,
  UnauthenticatedError,
  UnavailableError,
} from "./errors.js";
export type * from "./gen/index.recalld.v1.js";
export type { Listing, Page } from "./listing.js";
export type { ChatMessage } from "./messages.js";
export type { CallOptions, Input, Options, ScopeOptions, Time } from "./request.js";
export type { RecallEvent, RecallStream, TokenEvent, TokenOptions } from "./stream.js";
