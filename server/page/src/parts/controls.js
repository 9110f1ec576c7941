// Buttons, menus and headings that every view shares.

/** @import { Child, Props } from "../dom.js" */
/** @import { Icon } from "./icons.js" */
import { h } from "../dom.js";
import { icon } from "./icons.js";

/** @param {string} name @param {Icon | null} symbol @param {() => void} press @param {Props} [props] */
export function button(name, symbol, press, props = {}) {
  // By a double click's second half, the button may be another: Restore for Archive, or the next memory's answer.
  const onclick = (/** @type {Event} */ event) => {
    if (/** @type {MouseEvent} */ (event).detail < 2) press();
  };
  return h("button", { type: "button", "data-focus": symbol ?? name, onclick, ...props }, symbol && icon(symbol), name);
}

/** A button that shows only its icon. @param {string} name @param {Icon} symbol @param {() => void} onclick */
export const iconButton = (name, symbol, onclick) =>
  button("", symbol, onclick, { class: "quiet square", "aria-label": name, title: name });

/**
 * @template T
 * @param {[T, string][]} choices Each value, and its name.
 * @param {T} chosen
 * @param {(value: T) => void} choose
 * @param {Props} [props]
 */
export function menu(choices, chosen, choose, props = {}) {
  const options = choices.map(([value, name]) => h("option", { selected: value === chosen }, name));
  const select = h("select", props, options);
  select.addEventListener("change", () => {
    const choice = choices[select.selectedIndex];
    if (choice) choose(choice[0]);
  });
  return select;
}

/** @param {string} name @param {HTMLElement} control */
export function field(name, control) {
  control.id ||= `field-${Math.random().toString(36).slice(2)}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, name), control);
}

/** @param {() => void} submit @param {Props} props @param {...Child} children */
export function form(submit, props, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...props, onsubmit }, ...children);
}

/** Calls `settled` once the reader pauses in their typing. @param {HTMLElement} input @param {() => void} settled */
export function onPause(input, settled) {
  let timer = 0;
  const wait = (/** @type {Event} */ event) => {
    clearTimeout(timer);
    // Pinyin that has not yet become characters is no query.
    if (!(event instanceof InputEvent && event.isComposing)) timer = window.setTimeout(settled, 150);
  };
  input.addEventListener("input", wait);
  input.addEventListener("compositionend", wait);
}

/** @param {string} title @param {string} lead @param {Child} [action] */
export const heading = (title, lead, action) =>
  h("div", { class: "heading" }, h("h1", {}, title), h("p", {}, lead), action);

/** @param {string} title @param {string} lead @param {...Child} children */
export const panel = (title, lead, ...children) =>
  h("section", { class: "panel" }, h("h2", {}, title), lead && h("p", { class: "lead" }, lead), ...children);

/** Preformatted text that can be selected whole. @param {string} text */
export const block = (text) => h("pre", { class: "block" }, text);
