// The review queue, one memory at a time, each answered with one key.

/** @import { Context } from "../place.js" */
/** @import { Icon } from "../parts/icons.js" */
/** @import { Memory, ReviewItem } from "../wire.js" */
import { call, isRefusal } from "../api.js";
import { fill, h, said } from "../dom.js";
import { button, heading, menu } from "../parts/controls.js";
import { openMemory } from "../parts/detail.js";
import { editMemory } from "../parts/editor.js";
import { empty, oneAtATime, region, toast } from "../parts/feedback.js";
import { forget } from "../parts/forget.js";
import { memoryTags, tag } from "../parts/tags.js";
import { ago, t } from "../words.js";

const UP_NEXT = 4;
const PERIODS = [30, 90, 180, 365];

/** @typedef {{ key: string, name: string, symbol: Icon, act: () => Promise<unknown> }} Answer */

/** @param {Context} context @param {ReviewItem} item @param {Memory} memory @returns {Answer[]} */
function answers(context, { concern }, memory) {
  const target = { scope: { user_id: context.place.user }, id: memory.id };
  const isPending = concern === "CONCERN_PENDING";
  const say = async (/** @type {boolean} */ yes) => {
    try {
      await call("answer_review", { ...target, yes, expected_revision: memory.revision });
    } catch (error) {
      if (isRefusal(error, "STALE_REVISION") || isRefusal(error, "NOT_FOUND")) context.changed();
      throw error;
    }
    context.changed();
    toast(t(yes ? "done.kept" : concern === "CONCERN_CONFLICT" ? "done.superseded" : "done.archived"));
  };
  const edit = async () => {
    const isSaved = await editMemory(
      context,
      memory,
      (fields) => call("answer_review", { ...target, ...fields }),
      true,
    );
    context.changed();
    if (isSaved) toast(t("done.saved"));
  };
  return [
    { key: "Y", name: t(isPending ? "review.keep" : "review.yes"), symbol: "yes", act: () => say(true) },
    { key: "N", name: t(isPending ? "review.drop" : "review.no"), symbol: "close", act: () => say(false) },
    { key: "E", name: t("action.edit"), symbol: "edit", act: edit },
    {
      key: "F",
      name: t("action.forget"),
      symbol: "forget",
      act: () => forget(context, t("forget.memory"), { ids: [memory.id] }),
    },
  ];
}

/** @param {ReviewItem} item @param {Memory} memory */
function question({ concern }, memory) {
  if (concern === "CONCERN_UNCONFIRMED") return t("review.unconfirmed", { ago: ago(memory.confirmed_at) });
  return t(concern === "CONCERN_PENDING" ? "review.pending" : "review.conflict");
}

/** @param {Context} context @param {Memory} memory @param {string} kind */
function quoted(context, memory, kind) {
  const onclick = () => openMemory(context, memory.id);
  const words = h(
    "button",
    { type: "button", class: `link ${kind}`, "data-focus": memory.id, onclick },
    said(memory.content),
  );
  return [words, memoryTags(memory)];
}

/** @param {ReviewItem[]} items */
function upNext(items) {
  const rows = items.map(({ concern, memory }) =>
    h("li", { class: "row brief" }, said(memory?.content ?? ""), tag(concern)),
  );
  return (
    rows.length > 0 &&
    h("section", {}, h("h2", { class: "caption" }, t("review.next")), h("ul", { class: "rows" }, rows))
  );
}

/** @param {Context} context */
export function review(context) {
  const { scope, filter, signal, mayWrite } = context;
  const [run, skipped, spoken] = [oneAtATime(), new Set(), h("p", { class: "unseen", role: "status" })];
  let unconfirmed_days = 90;
  /** The answers to the memory on show. While the next is fetched there are none, so no key answers one unseen. */
  let offered = /** @type {Answer[]} */ ([]);

  const queue = region(signal, async (signal) => {
    offered = [];
    const page_size = Math.min(skipped.size + 1 + UP_NEXT, 1000);
    const { items, total } = await call("review", { scope, filter, page_size, unconfirmed_days }, signal);
    const [item, ...rest] = items.filter(({ memory }) => !skipped.has(memory?.id));
    const memory = item?.memory;
    if (!memory) {
      fill(spoken, t("review.done"));
      if (total === 0) return empty("review", t("review.done"), t("review.doneHelp"));
      const again = () => {
        skipped.clear();
        queue.reload();
      };
      return empty(
        "skip",
        t("review.end"),
        t("review.skipped", { n: total }),
        button(t("review.again"), "restore", again),
      );
    }
    const skip = () => {
      skipped.add(memory.id);
      return queue.load();
    };
    const own = (offered = mayWrite ? answers(context, item, memory) : []);
    own.push({ key: "S", name: t("review.skip"), symbol: "skip", act: skip });
    const buttons = own.map(({ key, name, symbol, act }) => {
      const press = () => {
        if (offered === own) run(act);
      };
      const control = button(name, symbol, press, { "aria-keyshortcuts": key, class: `answer-${symbol}` });
      control.append(h("kbd", { "aria-hidden": "true" }, key));
      return control;
    });
    fill(spoken, `${question(item, memory)} ${memory.content}`);
    const card = h(
      "section",
      { class: "panel due" },
      h(
        "p",
        { class: "tags spread" },
        tag(item.concern),
        h("span", {}, t("review.left", { n: total - (items.length - rest.length - 1) })),
      ),
      h("h2", {}, question(item, memory)),
      quoted(context, memory, "statement"),
      item.later && h("div", { class: "later" }, h("h3", {}, t("review.later")), quoted(context, item.later, "words")),
      h("div", { class: "actions" }, buttons),
    );
    return [card, !mayWrite && h("p", { class: "aside" }, t("key.cannotWrite")), upNext(rest)];
  });
  queue.element.classList.add("stack");
  context.onChange(queue.reload);

  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const isOurs = event.target instanceof Element && event.target.matches("body, main, main :not(select)");
    const answer = offered.find(({ key }) => key === event.key.toUpperCase());
    if (!answer || !isOurs || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    run(answer.act);
  };
  addEventListener("keydown", onKey, { signal });

  const periods = menu(
    PERIODS.map((n) => [n, t("review.days", { n })]),
    unconfirmed_days,
    (days) => {
      unconfirmed_days = days;
      queue.reload();
    },
    { "aria-label": t("review.period") },
  );
  return h("div", { class: "stack" }, heading(t("review.title"), t("review.lead"), periods), spoken, queue.element);
}
