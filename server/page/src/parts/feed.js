// A listing that shows its first page, and the next on request, so that its cost does not grow with the user.

/** @import { Child } from "../dom.js" */
import { h } from "../dom.js";
import { t } from "../words.js";
import { button } from "./controls.js";
import { oneAtATime, region } from "./feedback.js";

const PAGE = 50;
const LARGEST_PAGE = 1000;

/** @typedef {{ page_size: number, page_token: string }} Paging */

/**
 * @param {AbortSignal} lifetime
 * @param {(paging: Paging, signal: AbortSignal) => Promise<{ rows: HTMLElement[], next_page_token: string }>} fetchPage
 * @param {() => Child} ifEmpty
 */
export function feed(lifetime, fetchPage, ifEmpty) {
  let shown = 0;
  const { element, reload } = region(lifetime, async (signal) => {
    const page_size = Math.min(Math.max(shown, PAGE), LARGEST_PAGE);
    let page = await fetchPage({ page_size, page_token: "" }, signal);
    shown = page.rows.length;
    if (shown === 0) return ifEmpty();
    const list = h("ul", { class: "rows" }, page.rows);
    const showMore = async () => {
      page = await fetchPage({ page_size: PAGE, page_token: page.next_page_token }, lifetime);
      if (signal.aborted) return;
      list.append(...page.rows);
      shown += page.rows.length;
      /** @type {HTMLElement | null | undefined} */ (page.rows[0]?.querySelector("a, button, [tabindex]"))?.focus();
      more.hidden = !page.next_page_token;
    };
    const run = oneAtATime();
    const more = button(t("action.more"), null, () => run(showMore), { class: "more", hidden: !page.next_page_token });
    return [list, more];
  });
  const restart = () => {
    shown = 0;
    reload();
  };
  /** `reload` keeps as many rows as are on show, and `restart` goes back to one page. */
  return { element, reload, restart };
}
