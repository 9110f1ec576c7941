// A memory or a message as a row of a list.

/** @import { Context } from "../place.js" */
/** @import { Memory, Message } from "../wire.js" */
import { h, said } from "../dom.js";
import { label, t } from "../words.js";
import { iconButton } from "./controls.js";
import { openMemory } from "./detail.js";
import { forget } from "./forget.js";
import { memoryTags, projectTag, sessionTag, when } from "./tags.js";

/** More than this is not laid out until it is asked for, since a message can be megabytes long. */
const PREVIEW = 400;

/** @param {string} text */
const preview = (text) => (text.length > PREVIEW ? `${text.slice(0, PREVIEW).toWellFormed()}…` : text);

/** @param {Context} context @param {Memory} memory */
export function memoryRow(context, memory, tags = memoryTags) {
  const onclick = () => openMemory(context, memory.id);
  const words = h(
    "button",
    { class: "words", type: "button", "data-focus": memory.id, onclick },
    said(preview(memory.content)),
  );
  return h("li", { class: "row opens", "data-status": memory.status }, words, tags(memory));
}

/** @param {Context} context @param {Memory[]} memories */
export const memoryList = (context, memories, tags = memoryTags) =>
  h(
    "ul",
    { class: "rows" },
    memories.map((memory) => memoryRow(context, memory, tags)),
  );

/** @param {Context} context @param {Message} message */
export function messageRow(context, message) {
  const words = h("p", { class: "words", tabindex: -1 }, said(preview(message.content)));
  const unfold = () => {
    words.replaceChildren(said(message.content));
    words.focus();
  };
  if (message.content.length > PREVIEW) {
    words.append(" ", h("button", { type: "button", class: "link", onclick: unfold }, t("messages.whole")));
  }
  const tags = h(
    "p",
    { class: "tags" },
    h("span", { class: "tag" }, label(`role.${message.role}`)),
    message.name && said(message.name),
    projectTag(message.project),
    sessionTag(message.session_id),
    when(message.time),
  );
  const erase = () => void forget(context, t("forget.message"), { ids: [message.id] });
  return h(
    "li",
    { class: "row message" },
    words,
    tags,
    context.mayWrite && iconButton(t("action.forget"), "forget", erase),
  );
}
