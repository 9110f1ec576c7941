// What the page shows while it waits, when there is nothing, and when something fails.

/** @import { Child } from "../dom.js" */
/** @import { Icon } from "./icons.js" */
import { fill, h, keepingFocus } from "../dom.js";
import { problem, t } from "../words.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

export const waiting = (text = t("app.loading")) => h("p", { class: "waiting" }, text);

/** @param {Icon} symbol @param {string} title @param {string} text @param {...Child} more */
export const empty = (symbol, title, text, ...more) =>
  h("div", { class: "empty" }, icon(symbol), h("p", { class: "title" }, title), h("p", {}, text), ...more);

/** @param {unknown} error @param {() => void} retry */
export function failure(error, retry) {
  const notice = empty("alert", t("error.title"), problem(error), button(t("action.retry"), "restore", retry));
  notice.classList.add("failed");
  notice.role = "alert";
  return notice;
}

/** @param {...Child} children */
export const warning = (...children) =>
  h("div", { class: "warning", role: "alert" }, icon("alert"), h("div", {}, ...children));

/** Says something briefly. A modal dialog hides the rest from a screen reader, so each has a place for this too. */
export function toast(/** @type {string} */ text, isError = false) {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const line = h("p", { class: isError ? "toast failed" : "toast" }, icon(isError ? "alert" : "yes"), text);
  top.querySelector(":scope > .toasts")?.replaceChildren(line);
  setTimeout(() => line.remove(), isError ? 10_000 : 4000);
}

/**
 * A part of the page that is drawn from calls. A new load drops the one before, so a slow reply never wins.
 * @param {AbortSignal} lifetime
 * @param {(signal: AbortSignal) => Promise<Child>} draw
 */
export function region(lifetime, draw) {
  const element = h("div", { class: "region" }, waiting());
  let latest = new AbortController();
  async function load() {
    latest.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([lifetime, latest.signal]);
    element.ariaBusy = "true";
    const content = await draw(signal).catch((/** @type {unknown} */ error) => failure(error, reload));
    if (signal.aborted) return;
    keepingFocus(element, () => fill(element, content));
    element.ariaBusy = "false";
  }
  const reload = () => void load();
  // Later, so that `draw` may use what its caller makes of this.
  queueMicrotask(reload);
  return { element, load, reload };
}

/**
 * Makes the starter of an action, which ignores a second press until the first is done, and reports a failure.
 * @param {(error: unknown) => void} [report]
 */
export function oneAtATime(report = (error) => toast(problem(error), true)) {
  let isBusy = false;
  return (/** @type {() => Promise<unknown>} */ action) => {
    if (isBusy) return;
    isBusy = true;
    action()
      .catch(report)
      .finally(() => (isBusy = false));
  };
}
