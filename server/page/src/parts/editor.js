// The dialogs that write a memory's words. What was typed survives every failure.

/** @import { Child } from "../dom.js" */
/** @import { Context } from "../place.js" */
/** @import { Category, Memory } from "../wire.js" */
import { call, isRefusal } from "../api.js";
import { fill, h, said } from "../dom.js";
import { label, problem, t } from "../words.js";
import { button, field, form, menu } from "./controls.js";
import { openDialog } from "./dialog.js";
import { oneAtATime, toast, warning } from "./feedback.js";

/** @type {Category[]} */
export const CATEGORIES = [
  "CATEGORY_PREFERENCE",
  "CATEGORY_FACT",
  "CATEGORY_CONSTRAINT",
  "CATEGORY_DECISION",
  "CATEGORY_COMMITMENT",
  "CATEGORY_INSTRUCTION",
];

/**
 * Gives whether it was saved.
 * @param {string} title
 * @param {string} words
 * @param {(content: string) => Promise<Child>} save Gives a warning if the dialog is to stay open.
 * @param {Child} [more]
 */
async function compose(title, words, save, more) {
  let isSaved = false;
  const [text, notice] = [h("textarea", { rows: 4, dir: "auto", required: true, autofocus: true }), h("div")];
  text.value = words;
  const run = oneAtATime((error) => fill(notice, warning(problem(error))));
  const submit = () =>
    run(async () => {
      const content = text.value.trim();
      const objection = content ? await save(content.toWellFormed()) : warning(t("editor.blank"));
      fill(notice, objection);
      isSaved = !objection;
      if (isSaved) dialog.close();
    });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit();
  });
  const buttons = h(
    "div",
    { class: "actions end" },
    button(t("action.cancel"), null, () => dialog.close()),
    h("button", { class: "primary" }, t("action.save")),
  );
  const dialog = openDialog(
    "modal",
    title,
    form(submit, { class: "stack" }, field(t("editor.words"), text), more, notice, buttons),
  );
  await dialog.closed;
  return isSaved;
}

/**
 * Only what the reader changed is saved. If the memory changes meanwhile, they are shown it before a second try.
 * @param {Context} context
 * @param {Memory} memory
 * @param {(fields: { content?: string, category?: Category, importance?: number, expected_revision: number }) => Promise<unknown>} save
 */
export function editMemory({ place }, memory, save, wordsOnly = false) {
  let { revision: expected_revision } = memory;
  /** @type {{ category?: Category, importance?: number }} */
  const chosen = {};
  const categories = menu(
    CATEGORIES.map((it) => [it, label(it)]),
    memory.category,
    (it) => (chosen.category = it),
  );
  const levels = menu(
    [1, 2, 3, 4, 5].map((n) => [n, t("memory.outOfFive", { n })]),
    memory.importance,
    (n) => (chosen.importance = n),
  );
  const more = h(
    "div",
    { class: "pair" },
    field(t("memory.category"), categories),
    field(t("memory.importance"), levels),
  );
  const attempt = async (/** @type {string} */ content) => {
    // A text box has its own line ends, whatever was stored.
    const isReworded = wordsOnly || content !== memory.content.replace(/\r\n?/g, "\n").trim();
    try {
      if (isReworded || Object.keys(chosen).length > 0)
        await save({ ...(isReworded && { content }), ...chosen, expected_revision });
      return null;
    } catch (error) {
      if (!isRefusal(error, "STALE_REVISION")) throw error;
      const { memory: now = memory } = await call("get", { scope: { user_id: place.user }, id: memory.id });
      expected_revision = now.revision;
      return warning(
        h("p", {}, t("editor.stale")),
        h("blockquote", {}, said(now.content)),
        h("p", {}, t("editor.again")),
      );
    }
  };
  return compose(t("editor.edit"), memory.content, attempt, !wordsOnly && more);
}

/** @param {Context} context */
export async function addMemory({ scope, changed }) {
  const add = async (/** @type {string} */ content) => {
    const { changes } = await call("ingest", { scope, memories: [{ content }] });
    return changes.every(({ action }) => action === "ACTION_SKIPPED") && warning(t("memory.off"));
  };
  if (!(await compose(t("editor.add"), "", add))) return;
  changed();
  toast(t("done.kept"));
}
