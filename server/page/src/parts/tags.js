// The small facts that stand under a memory's words.

/** @import { Memory, Status } from "../wire.js" */
import { h, said } from "../dom.js";
import { ago, label, moment, t } from "../words.js";
import { icon } from "./icons.js";

/** An enum value, in its colour. @param {string} value */
export const tag = (value) => h("span", { class: "tag", "data-value": value }, label(value));

/** Nothing, for what is active. @param {Status} status */
export const statusTag = (status) => status !== "STATUS_ACTIVE" && tag(status);

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

/** @param {string} project */
export const projectTag = (project) =>
  project &&
  h(
    "span",
    { class: "fact", title: t("project.label") },
    icon("project"),
    h("span", { class: "unseen" }, t("project.label")),
    said(project),
  );

/** @param {string} session */
export const sessionTag = (session) =>
  session &&
  h(
    "span",
    { class: "fact", title: t("memory.session") },
    icon("messages"),
    h("span", { class: "unseen" }, t("memory.session")),
    said(session),
  );

/** @param {Memory} memory */
export const memoryTags = (memory) =>
  h(
    "p",
    { class: "tags" },
    tag(memory.category),
    statusTag(memory.status),
    memory.pinned && h("span", { class: "fact pinned" }, icon("pin"), t("memory.pinned")),
    memory.tier !== "TIER_LONG_TERM" && h("span", {}, label(memory.tier)),
    projectTag(memory.project),
    memory.speaker && said(memory.speaker),
    when(memory.time),
  );
