/**
 * One method for each call of the service. Its options are the request's fields, with the scope spread out.
 *
 * A new call takes `npm run generate` and one method here, which says what sending it twice would do.
 */

import { backup } from "./backup.js";
import { bulkIngest, type BulkOutcome, type BulkRequest } from "./bulk.js";
import { Connection } from "./connection.js";
import { invalid } from "./errors.js";
import type * as wire from "./gen/index.recalld.v1.js";
import { MemoryServiceDefinition } from "./gen/recalld/v1/service.js";
import { Listing } from "./listing.js";
import { type ChatMessage, recognisable } from "./messages.js";
import {
  type CallOptions,
  type Changes,
  encode,
  type Input,
  maskOf,
  type Method,
  type Options,
  type ScopeOptions,
  shaped,
} from "./request.js";
import { checkedTimeout, defaultTimeout, type Effect, send } from "./retry.js";
import { OpenStream, type RecallStream, type TokenEvent, type TokenOptions, withRecall } from "./stream.js";

const DEFAULT_ADDRESS = "127.0.0.1:7707";
const calls = MemoryServiceDefinition.methods;

export interface ClientOptions {
  /** The default is `RECALLD_API_KEY`. */
  apiKey?: string | undefined;
  /** A PEM file of the authority that signed the daemon's certificate. The default is `RECALLD_TLS_CA`, or Node's own. */
  tlsCa?: string | undefined;
  /** The default for each call but a recall stream. Without it, a call has 30 s, and more if it is large. */
  timeoutMs?: number | undefined;
}

type NewMemory = string | Input<wire.NewMemory>;
type UpdateOptions = Changes<Omit<wire.UpdateRequest, "scope" | "id" | "updateMask">> & ScopeOptions & CallOptions;

/** A client of one daemon. It connects on its first call, and holds the process open only while a call is under way. */
export class Client {
  readonly address: string;

  readonly #connection: Connection;
  readonly #timeoutMs: number | undefined;

  /** `address` is `HOST:PORT`, an `http` or `https` URL, or `unix:PATH`. The default is `RECALLD_SERVER`, or 127.0.0.1:7707. */
  constructor(address?: string, { apiKey, tlsCa, timeoutMs, ...unknown }: ClientOptions = {}) {
    const { RECALLD_SERVER, RECALLD_API_KEY, RECALLD_TLS_CA } = process.env;
    if (typeof (address ?? "") !== "string") throw invalid("address", "must be a string; the options come second");
    for (const option of Object.keys(unknown)) throw invalid(option, "is no option of a client");
    this.address = (address ?? (RECALLD_SERVER?.trim() || DEFAULT_ADDRESS)).trim();
    this.#connection = new Connection(this.address, (apiKey ?? RECALLD_API_KEY)?.trim(), tlsCa ?? RECALLD_TLS_CA);
    this.#timeoutMs = checkedTimeout(timeoutMs);
  }

  /** Stores turns, and mines the user's for memories. They are durable and searchable on return. */
  ingest(
    messages: readonly ChatMessage[],
    options: Options<wire.IngestRequest, "messages">,
  ): Promise<wire.IngestResponse> {
    const { fields, replayable } = recognisable({ ...options, messages });
    return this.#call(calls.ingest, replayable ? "replayable" : "write", fields);
  }

  /** Stores statements word for word, as long-term memories. */
  remember(
    memories: NewMemory | readonly NewMemory[],
    options: Options<wire.IngestRequest, "messages" | "memories">,
  ): Promise<wire.IngestResponse> {
    const stated = [memories].flat().map((memory) => (typeof memory === "string" ? { content: memory } : memory));
    return this.ingest([], { ...options, memories: stated });
  }

  /** Ingest for imports: one outcome for each request, in order. Requests are sent only while it is iterated. */
  bulkIngest(
    requests: AsyncIterable<BulkRequest> | Iterable<BulkRequest>,
    { signal, timeoutMs }: CallOptions = {},
  ): AsyncGenerator<BulkOutcome, void, undefined> {
    return bulkIngest(this.#connection, requests, { signal, timeoutMs: checkedTimeout(timeoutMs) ?? this.#timeoutMs });
  }

  /** Finds what bears on a query, or on the last user turn of a conversation, and writes it as a block for a prompt. */
  recall(
    query: string | readonly ChatMessage[],
    options: Options<wire.RecallRequest, "query">,
  ): Promise<wire.RecallResponse> {
    return this.#call(calls.recall, "read", { ...options, [Array.isArray(query) ? "messages" : "query"]: query });
  }

  /** Gives all that a turn needs within one budget: recent turns, the board, instructions, the profile and recall. */
  getContext(query: string, options: Options<wire.GetContextRequest, "query">): Promise<wire.GetContextResponse> {
    return this.#call(calls.getContext, "read", { ...options, query });
  }

  /** Opens a stream that takes text as it is written, and pushes each memory as it becomes relevant. */
  recallStream(options: Options<wire.StreamOptions>): RecallStream {
    return new OpenStream(this.#connection, options);
  }

  /** Yields a model's tokens as they come, and between them the memories that they bring up. */
  withRecall<Token>(
    tokens: AsyncIterable<Token> | Iterable<Token>,
    options: TokenOptions<Token>,
  ): AsyncGenerator<TokenEvent<Token>, void, undefined> {
    return withRecall(this.#connection, tokens, options);
  }

  /** Flags what a model's reply claims to remember, where nothing stored bears it out. Call it before `ingest`. */
  checkReply(reply: string, options: Options<wire.CheckReplyRequest, "reply">): Promise<wire.CheckReplyResponse> {
    return this.#call(calls.checkReply, "read", { ...options, reply });
  }

  /** Masks the credentials in texts, as `ingest` would, and stores nothing. */
  mask(texts: string[], options: CallOptions = {}): Promise<wire.MaskResponse> {
    return this.#call(calls.mask, "read", { ...options, texts });
  }

  /** Says why a recall gave what it did. */
  diagnose(query: string, options: Options<wire.DiagnoseRequest, "query">): Promise<wire.DiagnoseResponse> {
    return this.#call(calls.diagnose, "read", { ...options, query });
  }

  /** Edits, pins, archives or restores a memory. Each field that is given is written, and `null` clears it. */
  update(id: string, options: UpdateOptions): Promise<wire.UpdateResponse> {
    const { userId, project, sessionId, expectedRevision, signal, timeoutMs, ...changes } = options;
    return this.#call(calls.update, "write", { ...options, id, updateMask: maskOf(changes) });
  }

  /** Passes on the user's answer to a question that `ingest` returned. */
  confirm(
    id: string,
    yes: boolean,
    options: Options<wire.ConfirmRequest, "id" | "yes">,
  ): Promise<wire.ConfirmResponse> {
    return this.#call(calls.confirm, "write", { ...options, id, yes });
  }

  /** Lists the memories that the user should look over: pending, in doubt, or long unconfirmed. */
  review(options: Options<wire.ReviewRequest>): Listing<wire.ReviewItem> {
    return this.#listing(calls.review, options, (page) => page.items);
  }

  /** Passes on the user's word on one of them: `yes`, true or false, or the `content` that is true instead. */
  answerReview(id: string, options: Options<wire.AnswerReviewRequest, "id">): Promise<wire.AnswerReviewResponse> {
    return this.#call(calls.answerReview, "write", { ...options, id });
  }

  /** Erases `ids` and `messageIds`, or an `entire` session, project or user, for good. */
  forget(options: Options<wire.ForgetRequest>): Promise<wire.ForgetResponse> {
    return this.#call(calls.forget, "write", options);
  }

  /** Archives a session's working memories. */
  endSession(options: Options<wire.EndSessionRequest>): Promise<wire.EndSessionResponse> {
    return this.#call(calls.endSession, "write", options);
  }

  /** Does the daily tidying for one user now. */
  upkeep(options: Options<wire.UpkeepRequest>): Promise<wire.UpkeepResponse> {
    return this.#call(calls.upkeep, "write", options);
  }

  /** Writes a backup of every tenant to a file, and gives its size in bytes. By default it has no time limit. */
  async backup(path: string, { signal, timeoutMs }: CallOptions = {}): Promise<number> {
    return backup(this.#connection, path, Date.now() + (checkedTimeout(timeoutMs) ?? Infinity), signal);
  }

  /** Starts a user's background work now, and with `waitMs` waits for it. */
  refine(options: Options<wire.RefineRequest>): Promise<wire.RefineResponse> {
    return this.#call(calls.refine, "write", options);
  }

  /** Reads what background work is left and what has failed, and with `waitMs` waits for the rest. */
  getPending(options: Options<wire.GetPendingRequest>): Promise<wire.GetPendingResponse> {
    return this.#call(calls.getPending, "read", options);
  }

  /** Reads one memory or message. */
  get(id: string, options: Options<wire.GetRequest, "id">): Promise<wire.GetResponse> {
    return this.#call(calls.get, "read", { ...options, id });
  }

  /** Reads a memory's earlier states, and the memories before and after it. */
  history(id: string, options: Options<wire.HistoryRequest, "id">): Promise<wire.HistoryResponse> {
    return this.#call(calls.history, "read", { ...options, id });
  }

  /** Lists memories, in the order they were stored; by default, the active ones. */
  list(options: Options<wire.ListRequest>): Listing<wire.Memory> {
    return this.#listing(calls.list, options, (page) => page.memories);
  }

  /** Lists messages, in the order they were stored; those of one session if `sessionId` names it. */
  listMessages(options: Options<wire.ListMessagesRequest>): Listing<wire.Message> {
    return this.#listing(calls.listMessages, options, (page) => page.messages);
  }

  /** Lists the sessions of a project, or those with no project. */
  listSessions(options: Options<wire.ListSessionsRequest>): Listing<wire.Summary> {
    return this.#listing(calls.listSessions, options, (page) => page.sessions);
  }

  /** Lists a user's projects. */
  listProjects(options: Options<wire.ListProjectsRequest>): Listing<wire.Summary> {
    return this.#listing(calls.listProjects, options, (page) => page.projects);
  }

  /** Lists the ids of the users of whom anything is held. */
  listUsers(options: Options<wire.ListUsersRequest> = {}): Listing<string> {
    return this.#listing(calls.listUsers, options, (page) => page.userIds);
  }

  /** Reads a session's task, constraints, decisions and to-dos. */
  getBoard(options: Options<wire.GetBoardRequest>): Promise<wire.GetBoardResponse> {
    return this.#call(calls.getBoard, "read", options);
  }

  /** Reads the long-term memories that matter most. */
  getProfile(options: Options<wire.GetProfileRequest>): Promise<wire.GetProfileResponse> {
    return this.#call(calls.getProfile, "read", options);
  }

  /** Reads a user's growth and corrections by the day, and their recalls by the hour. */
  getOverview(options: Options<wire.GetOverviewRequest>): Promise<wire.GetOverviewResponse> {
    return this.#call(calls.getOverview, "read", options);
  }

  /** Reads the tenant and the right of this client's API key. */
  getAccess(options: CallOptions = {}): Promise<wire.GetAccessResponse> {
    return this.#call(calls.getAccess, "read", options);
  }

  /** Reads a user's settings. */
  getSettings(options: Options<wire.GetSettingsRequest>): Promise<wire.GetSettingsResponse> {
    return this.#call(calls.getSettings, "read", options);
  }

  /** Writes each setting that is given. `null` puts one back to its default. */
  updateSettings(
    settings: Changes<wire.Settings>,
    options: Options<wire.UpdateSettingsRequest, "settings" | "updateMask">,
  ): Promise<wire.UpdateSettingsResponse> {
    return this.#call(calls.updateSettings, "write", { ...options, settings, updateMask: maskOf(settings) });
  }

  /** Gives all that is held on a user, as it was at the first page. */
  export(options: Options<wire.ExportRequest>): Listing<wire.ExportRecord> {
    return this.#listing(calls.export, options, (page) => page.records);
  }

  /** Places the records of an export as they were, at most 10,000 a call. Sending them again does nothing. */
  import(
    records: readonly Input<wire.ExportRecord>[],
    options: Options<wire.ImportRequest, "records">,
  ): Promise<wire.ImportResponse> {
    return this.#call(calls.import, "replayable", { ...options, records });
  }

  /** Stops the calls that are under way, and refuses later ones. A client that is idle needs no closing. */
  close(): void {
    this.#connection.close();
  }

  async #call<Response>(method: Method<unknown, Response>, effect: Effect, options: object): Promise<Response> {
    const { signal, timeoutMs, ...fields }: CallOptions & { dryRun?: unknown; rerank?: unknown; waitMs?: unknown } = {
      ...options,
    };
    const request = encode(method.requestType, shaped(fields));
    const usualMs = defaultTimeout(request.length, fields.rerank === true) + Number(fields.waitMs ?? 0);
    const response = await send(this.#connection, method, request, {
      effect: fields.dryRun ? "read" : effect,
      timeoutMs: checkedTimeout(timeoutMs) ?? this.#timeoutMs ?? usualMs,
      signal,
    });
    return method.responseType.decode(response);
  }

  #listing<Response extends { nextPageToken: string }, Entry>(
    method: Method<unknown, Response>,
    options: object,
    entriesOf: (page: Response) => Entry[],
  ): Listing<Entry> {
    return new Listing(async (pageToken) => {
      const page = await this.#call(method, "read", pageToken ? { ...options, pageToken } : options);
      return { entries: entriesOf(page), nextPageToken: page.nextPageToken };
    });
  }
}
