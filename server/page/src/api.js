// The daemon's public JSON calls, which are the page's only way to its data.

/** @import { Call, Request, Response } from "./wire.js" */
import { apiKey } from "./saved.js";

/** A call that failed. `reason` is the daemon's `ErrorReason`, or `UNREACHABLE` if it gave no answer. */
export class Refusal extends Error {
  /** @param {string} reason @param {string} message */
  constructor(reason, message) {
    super(message);
    this.reason = reason.replace("ERROR_REASON_", "");
  }
}

/** @param {unknown} error @param {string} reason */
export const isRefusal = (error, reason) => error instanceof Refusal && error.reason === reason;

/**
 * @template {Call} Name
 * @param {Name} name
 * @param {Request<Name>} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response<Name>>}
 */
export async function call(name, request, signal) {
  const key = apiKey.get();
  /** @type {unknown} */
  let body;
  let response;
  try {
    response = await fetch(`v1/${name}`, {
      method: "POST",
      // Not `authorization`, which a proxy in front of the daemon may want for its own login.
      headers: { "content-type": "application/json", ...(key && { "x-recalld-key": key }) },
      body: JSON.stringify(request),
      signal: signal ?? null,
    });
    body = await response.json();
  } catch {
    signal?.throwIfAborted();
    throw new Refusal("UNREACHABLE", "");
  }
  signal?.throwIfAborted();
  if (response.ok) return /** @type {Response<Name>} */ (body);
  const { reason, message } = /** @type {{ reason?: string, message?: string }} */ (body);
  const refusal = new Refusal(reason ?? "", message ?? response.statusText);
  if (refusal.reason === "BAD_KEY" && name !== "get_access") dispatchEvent(new Event("keyrefused"));
  throw refusal;
}

/**
 * Each page of a listing.
 * @template {{ next_page_token: string }} Page
 * @param {(token: string) => Promise<Page>} fetchPage
 */
export async function* pages(fetchPage) {
  let token = "";
  do {
    const page = await fetchPage(token);
    yield page;
    token = page.next_page_token;
  } while (token);
}
