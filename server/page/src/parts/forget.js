// Forget, which first shows what a dry run says that it will erase.

/** @import { Context } from "../place.js" */
/** @import { Change, Request, Response, Scope } from "../wire.js" */
import { call } from "../api.js";
import { fill, h, said } from "../dom.js";
import { problem, t } from "../words.js";
import { button } from "./controls.js";
import { openDialog } from "./dialog.js";
import { oneAtATime, region, toast, warning } from "./feedback.js";

const PREVIEWED = 20;
const LONGEST_QUOTE = 300;

/** @param {Response<"forget">} erased */
function totals({ memories, messages, sentences }) {
  const parts = [
    memories > 0 && t("count.memories", { n: memories }),
    messages > 0 && t("count.messages", { n: messages }),
    sentences > 0 && t("count.sentences", { n: sentences }),
  ];
  return new Intl.ListFormat(document.documentElement.lang).format(parts.filter((part) => part !== false));
}

/** @param {Scope} scope @param {Change} change @param {AbortSignal} signal */
async function loss(scope, { id, kind, action, content }, signal) {
  // A change does not quote a whole message.
  const text = content || ((await call("get", { scope, id }, signal)).message?.content ?? "");
  const whole = kind === "KIND_MEMORY" ? t("KIND_MEMORY") : t("KIND_MESSAGE");
  const what =
    action === "ACTION_ERASED" ? whole : t(action === "ACTION_REDACTED" ? "forget.sentence" : "forget.reworded");
  const quote = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}…` : text;
  return h("li", {}, h("span", { class: "tag" }, what), said(quote));
}

/**
 * @param {Context} context
 * @param {string} title
 * @param {Request<"forget">} target
 * @param {() => void} [onErased]
 */
export async function forget(context, title, target, onErased) {
  const scope = { user_id: context.place.user };
  const [dialog, notice] = [openDialog("modal", title), h("div")];
  const run = oneAtATime((error) => fill(notice, warning(problem(error))));
  const erase = async () => {
    const erased = totals(await call("forget", { scope, ...target }));
    dialog.close();
    onErased?.();
    context.changed();
    toast(t("done.erased", { what: erased || t("count.memories", { n: 0 }) }));
  };
  const preview = region(dialog.signal, async (signal) => {
    const doomed = await call("forget", { scope, ...target, dry_run: true }, signal);
    const cancel = button(t("action.cancel"), null, dialog.close);
    if (doomed.changes.length === 0)
      return [h("p", {}, t("forget.nothing")), h("div", { class: "actions end" }, cancel)];
    const memoriesFirst = doomed.changes.toSorted((a, b) => a.kind.localeCompare(b.kind, "en"));
    const losses = await Promise.all(memoriesFirst.slice(0, PREVIEWED).map((change) => loss(scope, change, signal)));
    const unlisted = doomed.changes.length + doomed.changes_omitted - losses.length;
    return [
      h("p", { role: "alert" }, t("forget.warning", { what: totals(doomed) })),
      h("ul", { class: "losses", tabindex: 0, "aria-label": t("forget.list") }, losses),
      unlisted > 0 && h("p", { class: "aside" }, t("forget.more", { n: unlisted })),
      notice,
      h(
        "div",
        { class: "actions end" },
        cancel,
        button(t("forget.confirm"), "forget", () => run(erase), { class: "danger primary" }),
      ),
    ];
  });
  preview.element.classList.add("stack");
  dialog.content.append(preview.element);
  await dialog.closed;
}
