// Asks for an API key, when the daemon wants one.

import { h } from "../dom.js";
import { block, field, form, heading } from "../parts/controls.js";
import { warning } from "../parts/feedback.js";
import { apiKey } from "../saved.js";
import { t } from "../words.js";

/** @param {() => void} retry */
export function keyForm(retry) {
  const wasRefused = apiKey.get() !== "";
  apiKey.set("");
  // It has no name, so not even a form sent without scripts would put it in a URL.
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const submit = () => {
    // A header cannot hold other characters, and no key has any.
    apiKey.set(input.value.trim().replace(/[^!-~]/g, "?"));
    retry();
  };
  return h(
    "div",
    { class: "stack" },
    heading(t("key.title"), t("key.lead")),
    wasRefused && warning(t("error.BAD_KEY")),
    form(
      submit,
      { class: "inline" },
      field(t("key.label"), input),
      h("button", { class: "primary" }, t("action.continue")),
    ),
    h("p", { class: "aside" }, t("key.help")),
    block("recalld key create --right admin"),
  );
}
