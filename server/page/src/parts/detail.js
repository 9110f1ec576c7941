// One memory in full: why it was kept, the words that it came from, its past, and all that can be done to it.

/** @import { Child } from "../dom.js" */
/** @import { Context } from "../place.js" */
/** @import { Memory, Request, Response } from "../wire.js" */
/** @import { Key } from "../words.js" */
import { call, isRefusal } from "../api.js";
import { h, said } from "../dom.js";
import { date, label, moment, percent, reason, t } from "../words.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { editMemory } from "./editor.js";
import { oneAtATime, region, toast } from "./feedback.js";
import { forget } from "./forget.js";
import { memoryTags, sessionTag, statusTag } from "./tags.js";

/** @param {Key} title @param {...Child} children */
const part = (title, ...children) => h("section", {}, h("h3", {}, t(title)), ...children);

/** @param {Memory} memory */
function sources({ sources }) {
  const quotes = sources.map(({ quote, session_id }) =>
    h("blockquote", {}, said(quote), session_id && h("p", { class: "tags" }, sessionTag(session_id))),
  );
  return part("memory.sources", quotes.length > 0 ? quotes : h("p", { class: "aside" }, t("memory.noSources")));
}

/** @param {Response<"history">} history @param {string} id @param {(id: string) => void} open */
function timeline({ timeline, versions }, id, open) {
  const changes = versions.map((version, n) =>
    h(
      "li",
      {},
      `${label(version.action)} · ${moment(version.recorded_at)}`,
      versions.some(({ content }) => content !== version.content) &&
        version.content !== versions[n - 1]?.content &&
        h("p", {}, said(version.content)),
    ),
  );
  const steps = timeline.map((memory) => {
    const isOwn = memory.id === id;
    const period = memory.valid_until
      ? `${date(memory.time)} – ${date(memory.valid_until)}`
      : t("memory.since", { date: date(memory.time) });
    return h(
      "li",
      { "aria-current": isOwn && "true" },
      h("p", { class: "tags" }, period, statusTag(memory.status)),
      isOwn
        ? h("p", {}, said(memory.content))
        : h("button", { type: "button", class: "link", onclick: () => open(memory.id) }, said(memory.content)),
      isOwn && h("ol", { class: "versions" }, changes),
    );
  });
  return part("memory.timeline", h("ol", { class: "timeline" }, steps));
}

/** @param {Memory} memory */
function particulars(memory) {
  /** @type {[Child, Child][]} */
  const rows = [
    [t("memory.tier"), label(memory.tier)],
    [t("memory.importance"), t("memory.outOfFive", { n: memory.importance })],
    [t("memory.confidence"), percent(memory.confidence)],
    [t("memory.confirmed"), moment(memory.confirmed_at)],
    [t("memory.uses"), memory.use_count > 0 ? t("memory.times", { n: memory.use_count }) : t("memory.never")],
    [t("memory.expires"), memory.expires_at && moment(memory.expires_at)],
    [t("memory.id"), h("code", {}, memory.id)],
  ];
  for (const [key, value] of Object.entries(memory.metadata).sort()) rows.push([said(key), said(value)]);
  const pairs = rows.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : []));
  return part("memory.details", h("dl", {}, pairs));
}

/** @param {Context} context @param {Memory} memory @param {() => Promise<void>} refresh @param {() => void} close */
function actions(context, memory, refresh, close) {
  const [run, target] = [oneAtATime(), { scope: { user_id: context.place.user }, id: memory.id }];
  const change = (/** @type {Request<"update">} */ fields, /** @type {Key} */ done) => () =>
    run(async () => {
      try {
        await call("update", { ...target, ...fields, expected_revision: memory.revision });
      } catch (error) {
        if (isRefusal(error, "STALE_REVISION") || isRefusal(error, "NOT_FOUND")) await refresh();
        throw error;
      }
      await refresh();
      toast(t(done));
    });
  const edit = async () => {
    const isSaved = await editMemory(context, memory, (fields) => call("update", { ...target, ...fields }));
    await refresh();
    if (isSaved) toast(t("done.saved"));
  };
  const erase = () => void forget(context, t("forget.memory"), { ids: [memory.id] }, close);
  const [isActive, isPending] = [memory.status === "STATUS_ACTIVE", memory.status === "STATUS_PENDING"];
  const status = { "data-focus": "status" };
  return h(
    "div",
    { class: "actions" },
    button(t("action.edit"), "edit", () => void edit()),
    memory.pinned
      ? button(t("action.unpin"), "pin", change({ pinned: false }, "done.unpinned"))
      : button(t("action.pin"), "pin", change({ pinned: true }, "done.pinned")),
    isPending && button(t("review.keep"), "yes", change({ status: "STATUS_ACTIVE" }, "done.kept")),
    isActive || isPending
      ? button(t("action.archive"), "archive", change({ status: "STATUS_ARCHIVED" }, "done.archived"), status)
      : button(t("action.restore"), "restore", change({ status: "STATUS_ACTIVE" }, "done.restored"), status),
    button(t("action.forget"), "forget", erase, { class: "danger" }),
  );
}

/** @param {Context} context @param {string} id */
export function openMemory(context, id) {
  const drawer = openDialog("drawer", t("memory.title"));
  const open = (/** @type {string} */ other) => {
    id = other;
    body.reload();
  };
  const refresh = () => {
    context.changed();
    return body.load();
  };
  const body = region(drawer.signal, async (signal) => {
    const history = await call("history", { scope: { user_id: context.place.user }, id }, signal);
    const memory = /** @type {Memory} */ (history.timeline.find((memory) => memory.id === id));
    return [
      h("p", { class: "statement" }, said(memory.content)),
      memoryTags(memory),
      context.mayWrite && actions(context, memory, refresh, drawer.close),
      memory.reason && part("memory.why", h("p", {}, reason(memory.reason))),
      sources(memory),
      timeline(history, id, open),
      particulars(memory),
    ];
  });
  drawer.content.append(body.element);
  // The row that opened it may have been drawn afresh since, or be gone.
  const opener = CSS.escape(id);
  void drawer.closed.then(() => {
    if (document.activeElement?.closest("#app")) return;
    const row = document.querySelector(`[data-focus="${opener}"]`) ?? document.querySelector("main");
    /** @type {HTMLElement | null} */ (row)?.focus({ preventScroll: true });
  });
}
