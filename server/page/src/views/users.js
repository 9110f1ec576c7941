// Chooses whose memory to look at.

/** @import { Place } from "../place.js" */
import { call } from "../api.js";
import { h, said } from "../dom.js";
import { block, field, form, heading } from "../parts/controls.js";
import { feed } from "../parts/feed.js";
import { empty } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { go, href } from "../place.js";
import { t } from "../words.js";

const placeOf = (/** @type {string} */ user) => ({ view: "memories", user, project: null });

/** @param {Place} place @param {AbortSignal} signal */
function everyone(place, signal) {
  const row = (/** @type {string} */ user) =>
    h(
      "li",
      { class: "row opens person" },
      h("a", { class: "words", href: href(placeOf(user)) }, said(user)),
      icon("skip"),
    );
  return feed(
    signal,
    async (paging, signal) => {
      const { user_ids, next_page_token } = await call("list_users", paging, signal);
      const [first, second] = user_ids.sort();
      // On arrival, the only user needs no choosing.
      if (first && !second && !paging.page_token && !place.view) location.replace(href(placeOf(first)));
      return { rows: user_ids.map(row), next_page_token };
    },
    () => empty("memories", t("users.none"), t("users.noneHelp"), block(t("users.example"))),
  ).element;
}

/** @param {Place} place @param {boolean} mayList @param {AbortSignal} signal */
export function users(place, mayList, signal) {
  const input = h("input", { required: true, autofocus: true, autocapitalize: "off", spellcheck: "false" });
  const open = () => go(placeOf(input.value.trim() || input.value));
  return h(
    "div",
    { class: "stack" },
    heading(t("users.title"), t("users.lead")),
    form(
      open,
      { class: "inline" },
      field(t("users.label"), input),
      h("button", { class: "primary" }, t("action.open")),
    ),
    mayList ? everyone(place, signal) : h("p", { class: "aside" }, t("users.unlisted")),
  );
}
