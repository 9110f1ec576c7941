// Tries a message and a query. One is a dry run and the other a recall with `explain`, so neither stores anything.

/** @import { Child } from "../dom.js" */
/** @import { Context } from "../place.js" */
/** @import { Change } from "../wire.js" */
import { call } from "../api.js";
import { fill, h, said } from "../dom.js";
import { block, button, field, heading, onPause, panel } from "../parts/controls.js";
import { region } from "../parts/feedback.js";
import { hitRow } from "../parts/hits.js";
import { label, reason, t } from "../words.js";

const NEAR_MISSES = 5;

/**
 * A box whose text is tried whenever the reader pauses.
 * @param {Context} context
 * @param {"keep" | "find"} kind
 * @param {(text: string, signal: AbortSignal) => Promise<{ summary: string, result: Child }>} attempt
 */
function trial(context, kind, attempt) {
  const input = h("textarea", { rows: kind === "keep" ? 3 : 1, dir: "auto", placeholder: t(`playground.${kind}Hint`) });
  const status = h("p", { class: "aside", role: "status" });
  const useExample = () => {
    input.value = t(`playground.${kind}Example`);
    input.focus();
    outcome.reload();
  };
  const outcome = region(context.signal, async (signal) => {
    const text = input.value.trim().toWellFormed();
    const example = button(t("playground.example"), "playground", useExample);
    const { summary, result } = text ? await attempt(text, signal) : { summary: "", result: h("p", {}, example) };
    fill(status, summary);
    return result;
  });
  outcome.element.classList.add("stack");
  onPause(input, outcome.reload);
  context.onChange(outcome.reload);
  return h("div", { class: "stack trial" }, field(t(`playground.${kind}Label`), input), status, outcome.element);
}

/** @param {Change} change */
const verdict = ({ action, content, reason: why }) =>
  h(
    "li",
    { "data-action": action },
    h("p", { class: "words" }, said(content)),
    h("p", { class: "tags" }, h("span", { class: "tag", "data-value": action }, label(`would.${action}`)), reason(why)),
  );

/** @param {Context} context */
const keeping = (context) =>
  trial(context, "keep", async (content, signal) => {
    // A session of its own, so that it follows on from no stored turn.
    const scope = { ...context.scope, session_id: `playground-${Date.now()}` };
    const { changes, questions } = await call(
      "ingest",
      { scope, messages: [{ role: "user", content }], dry_run: true },
      signal,
    );
    const judged = changes.filter(({ kind, action }) => kind === "KIND_MEMORY" || action === "ACTION_SKIPPED");
    const asked = questions.map(({ text }) =>
      h("blockquote", {}, h("p", { class: "aside" }, t("playground.asks")), said(text)),
    );
    return {
      summary: t("playground.kept", { n: judged.filter(({ action }) => action === "ACTION_ADDED").length }),
      result: [judged.length > 0 && h("ul", { class: "verdicts" }, judged.map(verdict)), ...asked],
    };
  });

/** @param {Context} context */
const finding = (context) =>
  trial(context, "find", async (query, signal) => {
    const found = await call("recall", { scope: context.scope, filter: context.filter, query, explain: true }, signal);
    const readOnly = { ...context, mayWrite: false };
    const misses = found.near_misses
      .slice(0, NEAR_MISSES)
      .map(({ hit, cut }, n) => hit && hitRow(readOnly, hit, n, cut));
    const hits = found.hits.map((hit, rank) => hitRow(readOnly, hit, rank));
    return {
      summary: hits.length > 0 ? t("playground.hits", { n: hits.length }) : t("playground.noHits"),
      result: [
        hits.length > 0 && h("ol", { class: "hits" }, hits),
        misses.length > 0 &&
          h("details", {}, h("summary", {}, t("playground.misses")), h("ol", { class: "hits" }, misses)),
        found.context &&
          h("section", {}, h("h3", {}, t("playground.block", { n: found.context_tokens })), block(found.context)),
      ],
    };
  });

/** @param {Context} context */
export function playground(context) {
  const keep = context.mayWrite ? keeping(context) : h("p", { class: "aside" }, t("playground.readOnly"));
  return h(
    "div",
    { class: "stack" },
    heading(t("playground.title"), t("playground.lead")),
    h(
      "div",
      { class: "columns" },
      panel(t("playground.keep"), "", keep),
      panel(t("playground.find"), "", finding(context)),
    ),
  );
}
