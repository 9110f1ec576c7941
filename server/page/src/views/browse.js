// The lists of memories and of messages. The daemon filters and pages them.

/** @import { Child } from "../dom.js" */
/** @import { Context } from "../place.js" */
/** @import { Category, Request } from "../wire.js" */
import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { button, heading, menu, onPause } from "../parts/controls.js";
import { addMemory, CATEGORIES } from "../parts/editor.js";
import { feed } from "../parts/feed.js";
import { empty } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { memoryRow, messageRow } from "../parts/rows.js";
import { href } from "../place.js";
import { label, t } from "../words.js";

/** @type {Request<"list">} */
const ACTIVE = {};
/** @type {Request<"list">} */
const EVERY_STATUS = { statuses: ["STATUS_ACTIVE", "STATUS_PENDING", "STATUS_SUPERSEDED", "STATUS_ARCHIVED"] };
/** So many characters always fit the daemon's limit in bytes. */
const LONGEST_SEARCH = 170;

/**
 * @typedef {object} Listing
 * @property {"memories" | "messages"} kind
 * @property {(sieve: { containing: string }, signal: AbortSignal) => Promise<{ rows: HTMLElement[], next_page_token: string, total?: number | undefined }>} fetchPage
 * @property {(restart: () => void) => Child} filters
 * @property {() => boolean} isFiltered
 */

/** @param {Context} context @param {Listing} listing */
function browse(context, { kind, fetchPage, filters, isFiltered }) {
  const name = t(`${kind}.search`);
  const search = h("input", { type: "search", "aria-label": name, placeholder: name, maxlength: LONGEST_SEARCH });
  const count = h("p", { class: "aside", role: "status" });
  const list = feed(
    context.signal,
    async (paging, signal) => {
      const sieve = {
        ...paging,
        containing: search.value.toWellFormed(),
        newest_first: true,
        count: !paging.page_token,
      };
      const page = await fetchPage(sieve, signal);
      if (page.total !== undefined) fill(count, t(`count.${kind}`, { n: page.total }));
      return page;
    },
    () =>
      search.value.trim() || isFiltered()
        ? empty("search", t("browse.noMatch"), t("browse.noMatchHelp"))
        : empty(
            kind,
            t(`${kind}.none`),
            t(`${kind}.noneHelp`),
            h("a", { href: href({ view: "playground" }) }, t("browse.try")),
          ),
  );
  onPause(search, list.restart);
  context.onChange(list.reload);
  const tabs = /** @type {const} */ (["memories", "messages"]).map((view) =>
    h("a", { href: href({ view }), "aria-current": view === kind && "page" }, t(`${view}.title`)),
  );
  const add = button(t("editor.add"), "add", () => void addMemory(context), { class: "primary" });
  return h(
    "div",
    { class: "stack" },
    heading(t(`${kind}.title`), t(`${kind}.lead`), context.mayWrite && kind === "memories" && add),
    h("div", { class: "tabs" }, h("nav", { "aria-label": t("browse.kinds") }, tabs), count),
    h("search", { class: "filters" }, h("div", { class: "search" }, icon("search"), search), filters(list.restart)),
    list.element,
  );
}

/** @param {Context} context */
export function memories(context) {
  let standing = ACTIVE;
  /** @type {Category | null} */
  let category = null;
  /** @type {[Request<"list">, string][]} */
  const standings = [
    [ACTIVE, t("STATUS_ACTIVE")],
    [{ ...EVERY_STATUS, pinned: true }, t("memory.pinned")],
    [{ statuses: ["STATUS_PENDING"] }, t("STATUS_PENDING")],
    [{ statuses: ["STATUS_SUPERSEDED"] }, t("STATUS_SUPERSEDED")],
    [{ statuses: ["STATUS_ARCHIVED"] }, t("STATUS_ARCHIVED")],
    [EVERY_STATUS, t("browse.anyStatus")],
  ];
  /** @type {[Category | null, string][]} */
  const categories = [[null, t("browse.anyCategory")]];
  for (const each of CATEGORIES) categories.push([each, label(each)]);
  return browse(context, {
    kind: "memories",
    async fetchPage(sieve, signal) {
      const filter = { ...context.filter, categories: category ? [category] : [] };
      const page = await call("list", { scope: context.scope, filter, ...standing, ...sieve }, signal);
      return { ...page, rows: page.memories.map((memory) => memoryRow(context, memory)) };
    },
    filters: (restart) => [
      menu(
        standings,
        standing,
        (chosen) => {
          standing = chosen;
          restart();
        },
        { "aria-label": t("memory.status") },
      ),
      menu(
        categories,
        category,
        (chosen) => {
          category = chosen;
          restart();
        },
        { "aria-label": t("memory.category") },
      ),
    ],
    isFiltered: () => standing !== ACTIVE || category !== null,
  });
}

/** @param {Context} context */
export const messages = (context) =>
  browse(context, {
    kind: "messages",
    async fetchPage(sieve, signal) {
      const page = await call("list_messages", { scope: context.scope, filter: context.filter, ...sieve }, signal);
      return { ...page, rows: page.messages.map((message) => messageRow(context, message)) };
    },
    filters: () => null,
    isFiltered: () => false,
  });
