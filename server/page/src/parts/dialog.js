// Modal dialogs. The browser's own element keeps the focus inside, and gives it back.

/** @import { Child } from "../dom.js" */
import { h } from "../dom.js";
import { t } from "../words.js";
import { iconButton } from "./controls.js";

/** @param {"drawer" | "modal"} kind @param {string} title @param {...Child} children */
export function openDialog(kind, title, ...children) {
  const lifetime = new AbortController();
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    // A stray click must not throw away what was typed.
    { class: kind, "aria-label": title, closedby: kind === "drawer" ? "any" : "closerequest" },
    h("div", { class: "bar" }, h("h2", {}, title), iconButton(t("action.close"), "close", close)),
    h("div", { class: "content", tabindex: -1 }, ...children),
    h("div", { class: "toasts", role: "status" }),
  );
  /** @type {Promise<void>} */
  const closed = new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      lifetime.abort();
      dialog.remove();
      resolve();
    });
  });
  document.body.append(dialog);
  dialog.showModal();
  return { close, closed, signal: lifetime.signal, content: /** @type {HTMLElement} */ (dialog.children[1]) };
}
