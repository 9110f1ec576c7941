// The frame around a view: whose memory it is, the ways to the other views, the language and the theme.

/** @import { Child } from "../dom.js" */
/** @import { Context } from "../place.js" */
import { call } from "../api.js";
import { fill, h, keepingFocus, said } from "../dom.js";
import { go, href } from "../place.js";
import { apiKey, chosenLanguage, chosenTheme } from "../saved.js";
import { language, loadWords, number, t } from "../words.js";
import { button, iconButton, menu } from "./controls.js";
import { toast } from "./feedback.js";
import { icon } from "./icons.js";

const TABS = /** @type {const} */ (["memories", "review", "profile", "board", "playground", "overview", "settings"]);

export function applyTheme() {
  document.documentElement.style.colorScheme = chosenTheme.get();
}

/** A switch back to the system's theme follows the system again. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  chosenTheme.set(chosenTheme.get() === other ? "" : other);
  applyTheme();
}

function switchLanguage() {
  const before = chosenLanguage.get();
  chosenLanguage.set(language() === "zh" ? "en" : "zh");
  loadWords().then(
    () => dispatchEvent(new Event("wordschanged")),
    () => {
      chosenLanguage.set(before);
      toast(t("error.UNREACHABLE"), true);
    },
  );
}

function dropKey() {
  apiKey.set("");
  dispatchEvent(new Event("keyrefused"));
}

const brand = () => h("p", { class: "brand" }, h("img", { src: "page/icon.svg", alt: "" }), "recalld");

function preferences() {
  const other = { class: "quiet", lang: language() === "zh" ? "en" : "zh", "data-focus": "language" };
  return h(
    "div",
    { class: "preferences" },
    button(t("app.otherLanguage"), null, switchLanguage, other),
    iconButton(t("app.theme"), "theme", switchTheme),
    apiKey.get() && iconButton(t("key.drop"), "leave", dropKey),
  );
}

/** The frame before a user is chosen. @param {...Child} children */
export const lobby = (...children) =>
  h("div", { class: "lobby" }, h("header", {}, brand(), preferences()), h("main", { tabindex: -1 }, ...children));

/** @param {Context} context */
function pickers({ place, projects }) {
  const holder = h("div", { class: "project" });
  const draw = (/** @type {string[]} */ names) => {
    const named = [...new Set([...names, ...(place.project ? [place.project] : [])])];
    /** @type {[string | null, string][]} */
    const choices = [
      [null, t("project.all")],
      ["", t("project.none")],
    ];
    for (const name of named) choices.push([name, name]);
    const props = { "aria-label": t("project.label"), "data-focus": "project" };
    keepingFocus(holder, () =>
      fill(
        holder,
        icon("project"),
        menu(choices, place.project, (project) => go({ project }), props),
      ),
    );
  };
  draw([]);
  void projects.then(draw);
  const user = h(
    "a",
    { class: "user", href: href({ view: "users" }), title: t("users.switch") },
    h("span", { class: "avatar", "aria-hidden": "true" }, Array.from(place.user)[0]?.toUpperCase()),
    h("span", { class: "unseen" }, t("users.switch")),
    said(place.user),
    icon("swap"),
  );
  return h("div", { class: "pickers" }, user, holder);
}

/** The length of the review queue. @param {Context} context */
function dueCount({ scope, filter, signal, onChange }) {
  const badge = h("span", { class: "count" });
  const count = () => {
    call("review", { scope, filter, page_size: 1 }, signal).then(
      ({ total }) => fill(badge, total > 0 && number(total, { notation: "compact" })),
      () => fill(badge),
    );
  };
  count();
  onChange(count);
  return badge;
}

/** @param {Context} context @param {string} tenant @param {HTMLElement} view */
export function shell(context, tenant, view) {
  const current = context.place.view === "messages" ? "memories" : context.place.view;
  const tabs = TABS.map((name) =>
    h(
      "a",
      { class: `to-${name}`, href: href({ view: name }), "aria-current": name === current && "page" },
      icon(name),
      h("span", { class: "name" }, t(`${name}.title`)),
      name === "review" && dueCount(context),
    ),
  );
  const main = h("main", { tabindex: -1 }, view);
  const access = t(context.mayWrite ? "key.tenant" : "key.readOnly", { tenant });
  const header = h(
    "header",
    {},
    button(t("app.skip"), null, () => main.focus(), { class: "skip" }),
    brand(),
    pickers(context),
    h("nav", { "aria-label": t("app.views") }, tabs),
    apiKey.get() && h("p", { class: "access" }, icon("key"), access),
    preferences(),
  );
  return h("div", { class: "shell" }, header, main);
}
