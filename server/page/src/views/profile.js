// The profile: what an agent is told about the user whatever they ask.

/** @import { Context } from "../place.js" */
import { call } from "../api.js";
import { h, said } from "../dom.js";
import { block, heading, panel } from "../parts/controls.js";
import { empty, region } from "../parts/feedback.js";
import { memoryList } from "../parts/rows.js";
import { label, t } from "../words.js";

/** @param {Context} context */
export function profile(context) {
  const { scope, place } = context;
  const body = region(context.signal, async (signal) => {
    const { memories, traits, text } = await call("get_profile", { scope }, signal);
    if (!text) {
      const { settings } = await call("get_settings", { scope }, signal);
      return empty(
        "profile",
        t("profile.none"),
        t(settings?.strength === "STRENGTH_OFF" ? "memory.off" : "profile.noneHelp"),
      );
    }
    const lines = traits.flatMap(({ aspect, text }) => [h("dt", {}, label(aspect)), h("dd", {}, said(text))]);
    const side = h(
      "div",
      { class: "stack" },
      lines.length > 0 && panel(t("profile.traits"), "", h("dl", {}, lines)),
      panel(t("profile.block"), t("profile.blockLead"), block(text)),
    );
    return h("div", { class: "columns" }, memoryList(context, memories), side);
  });
  context.onChange(body.reload);
  const lead = t(place.project === null ? "profile.leadShared" : "profile.lead");
  return h("div", { class: "stack" }, heading(t("profile.title"), lead), body.element);
}
