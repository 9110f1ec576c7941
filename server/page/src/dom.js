// Builds elements. A string only ever becomes a text node, so stored text cannot become markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Props */

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children
      .flat()
      .filter((child) => !!child)
      .map((child) => /** @type {Node | string} */ (child)),
  );
  return element;
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Props} props Attributes, listeners such as `onclick`, and CSS variables such as `--share`.
 * @param {Child[]} children
 */
function build(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props]
 * @param {...Child} children
 */
export const h = (tag, props = {}, ...children) => build(document.createElement(tag), props, children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {...Child} children
 */
export const svg = (tag, props, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/**
 * Stored text, marked so that a screen reader takes the right voice, and its direction stays its own.
 * @param {string} text
 */
export function said(text) {
  const sample = text.slice(0, 200);
  const isChinese = (sample.match(/\p{Script=Han}/gu)?.length ?? 0) * 4 > sample.length;
  return h("span", { class: "said", dir: "auto", lang: isChinese ? "zh" : "en" }, text);
}

/**
 * Redraws part of the page, and gives the focus back to the control of the same `data-focus`, or else to `fallback`.
 * @param {HTMLElement} root
 * @param {() => void} redraw
 * @param {HTMLElement | null} [fallback]
 */
export function keepingFocus(root, redraw, fallback = root.closest("[tabindex]")) {
  const focused = document.activeElement;
  const wasInside = root.contains(focused);
  redraw();
  if (!wasInside || focused?.isConnected) return;
  const twin = root.querySelector(`[data-focus="${CSS.escape(focused?.getAttribute("data-focus") ?? "")}"]`);
  (twin instanceof HTMLElement ? twin : fallback)?.focus({ preventScroll: true });
}
