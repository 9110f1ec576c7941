// A user's settings, their export, and the erasure of a project or of everything.

/** @import { Context } from "../place.js" */
/** @import { Request, Settings } from "../wire.js" */
import { call, pages } from "../api.js";
import { fill, h } from "../dom.js";
import { button, heading, panel } from "../parts/controls.js";
import { CATEGORIES } from "../parts/editor.js";
import { oneAtATime, region, toast } from "../parts/feedback.js";
import { forget } from "../parts/forget.js";
import { label, problem, t } from "../words.js";

const STRENGTHS = /** @type {const} */ (["STRENGTH_OFF", "STRENGTH_LIGHT", "STRENGTH_NORMAL", "STRENGTH_STRONG"]);

/** @param {Context} context @param {Settings} settings @param {() => void} reload */
function choices({ place, mayWrite }, settings, reload) {
  // In turn, so that the last choice is the one that stays.
  let saving = Promise.resolve();
  const save = (/** @type {NonNullable<Request<"update_settings">["settings"]>} */ changes) => {
    const update_mask = Object.keys(changes).join();
    saving = saving
      .then(() => call("update_settings", { scope: { user_id: place.user }, settings: changes, update_mask }))
      .then(
        () => toast(t("done.saved")),
        (/** @type {unknown} */ error) => {
          toast(problem(error), true);
          reload();
        },
      );
  };
  const strengths = STRENGTHS.map((strength) =>
    h(
      "label",
      { class: "choice" },
      h("input", {
        type: "radio",
        name: "strength",
        checked: strength === settings.strength,
        onchange: () => save({ strength }),
      }),
      h("span", {}, h("b", {}, t(strength)), h("span", { class: "aside" }, t(`${strength}.help`))),
    ),
  );
  const asked = new Set(settings.confirm_categories);
  const categories = CATEGORIES.map((category) => {
    const onchange = () => {
      if (!asked.delete(category)) asked.add(category);
      save({ confirm_categories: [...asked] });
    };
    return h(
      "label",
      { class: "choice" },
      h("input", { type: "checkbox", checked: asked.has(category), onchange }),
      label(category),
    );
  });
  /** @param {"strength" | "ask"} name @param {HTMLElement[]} options */
  const group = (name, options) =>
    panel(
      t(`settings.${name}`),
      t(`settings.${name}Lead`),
      h("fieldset", { class: name, disabled: !mayWrite, "aria-label": t(`settings.${name}`) }, options),
    );
  return [group("strength", strengths), group("ask", categories)];
}

/** Saves the same JSON Lines as `recalld export`, and only once they are whole. @param {Context} context */
function exporter({ place, signal }) {
  const [run, progress] = [
    oneAtATime((error) => fill(progress, problem(error))),
    h("p", { class: "aside", role: "status" }),
  ];
  const download = async () => {
    const scope = { user_id: place.user };
    const parts = [];
    let n = 0;
    for await (const { records } of pages((page_token) =>
      call("export", { scope, page_size: 1000, page_token }, signal),
    )) {
      parts.push(new Blob(records.map((record) => `${JSON.stringify(record)}\n`)));
      n += records.filter(({ memory, message }) => memory ?? message).length;
      fill(progress, t("settings.exporting", { n }));
    }
    const href = URL.createObjectURL(new Blob(parts, { type: "application/jsonl" }));
    signal.addEventListener("abort", () => URL.revokeObjectURL(href));
    h("a", { href, download: `recalld-${place.user.replace(/[^\p{L}\p{N}@._-]/gu, "_").slice(0, 60)}.jsonl` }).click();
    fill(progress, t("settings.exported", { n }));
  };
  const start = button(t("settings.download"), "download", () => run(download));
  return panel(t("settings.export"), t("settings.exportLead"), h("div", { class: "actions" }, start, progress));
}

/** @param {Context} context */
function eraser(context) {
  const { user, project } = context.place;
  /** @param {string} name @param {string} title @param {Request<"forget">} target */
  const erase = (name, title, target) =>
    button(name, "forget", () => void forget(context, title, target), { class: "danger" });
  const buttons = h(
    "div",
    { class: "actions" },
    project &&
      erase(t("settings.forgetProject"), t("forget.project", { project }), {
        scope: context.scope,
        entire: "ENTIRE_PROJECT",
      }),
    erase(t("settings.forgetUser"), t("forget.user", { user }), { entire: "ENTIRE_USER" }),
  );
  return panel(t("settings.erase"), t("settings.eraseLead"), buttons);
}

/** @param {Context} context */
export function settings(context) {
  const body = region(context.signal, async (signal) => {
    const { settings } = await call("get_settings", { scope: context.scope }, signal);
    return settings && choices(context, settings, () => body.reload());
  });
  body.element.classList.add("stack");
  return h(
    "div",
    { class: "stack" },
    heading(t("settings.title"), t("settings.lead")),
    !context.mayWrite && h("p", { class: "aside" }, t("key.cannotWrite")),
    body.element,
    exporter(context),
    context.mayWrite && eraser(context),
  );
}
