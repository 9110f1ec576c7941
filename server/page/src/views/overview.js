// Figures on one user: growth, corrections, recalls and latency.

/** @import { Chart } from "../parts/chart.js" */
/** @import { Context } from "../place.js" */
/** @import { Response } from "../wire.js" */
import { call } from "../api.js";
import { h } from "../dom.js";
import { drawChart } from "../parts/chart.js";
import { heading, menu } from "../parts/controls.js";
import { region } from "../parts/feedback.js";
import { date, number, percent, t } from "../words.js";

const PERIODS = [7, 30, 90, 365];

const sum = (/** @type {number[]} */ values) => values.reduce((total, value) => total + value, 0);
const milliseconds = (/** @type {number} */ value) =>
  t("overview.ms", { n: number(value, { maximumFractionDigits: 1 }) });

/** The browser's offset. The daemon's machine may not know its zone by name. */
function utcOffset() {
  const minutes = -new Date().getTimezoneOffset();
  const digits = [Math.trunc(minutes / 60), minutes % 60].map((part) => String(Math.abs(part)).padStart(2, "0"));
  return `${minutes < 0 ? "-" : "+"}${digits.join(":")}`;
}

/** @param {Response<"get_overview">} figures */
function tiles({ active_memories, messages, hours }) {
  const recalls = sum(hours.map((hour) => hour.recalls));
  const perRecall = (/** @type {number[]} */ values) => sum(values) / recalls;
  const figures = [
    [t("overview.active"), number(active_memories)],
    [t("messages.title"), number(messages)],
    [t("overview.meanTile"), recalls ? milliseconds(perRecall(hours.map((hour) => hour.mean_ms * hour.recalls))) : "–"],
    [t("overview.emptyTile"), recalls ? percent(perRecall(hours.map((hour) => hour.empty_recalls))) : "–"],
  ];
  return h(
    "dl",
    { class: "tiles" },
    figures.map(([name, value]) => h("div", { class: "panel" }, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {Response<"get_overview">} figures @returns {Chart[]} */
function charts({ days, hours }) {
  const daily = days.map((day) => date(day.date, { month: "short", day: "numeric", timeZone: "UTC" }));
  const hourly = hours.map((hour) => date(hour.time, { timeStyle: "short" }));
  /** @param {"growth" | "corrections" | "recalls" | "latency"} name */
  const words = (name) => ({
    title: t(`overview.${name}`),
    lead: t(`overview.${name}Lead`),
    ifEmpty: t(`overview.${name}None`),
  });
  return [
    {
      ...words("growth"),
      shape: "lines",
      labels: daily,
      series: [
        { name: t("messages.title"), colour: "blue", values: days.map((day) => day.messages) },
        { name: t("memories.title"), colour: "accent", values: days.map((day) => day.memories) },
      ],
    },
    {
      ...words("corrections"),
      shape: "stacked",
      labels: daily,
      series: [
        { name: t("ACTION_EDITED"), colour: "accent", values: days.map((day) => day.edited) },
        { name: t("ACTION_RETRACTED"), colour: "gold", values: days.map((day) => day.withdrawn) },
        { name: t("ACTION_RESTORED"), colour: "blue", values: days.map((day) => day.restored) },
      ],
    },
    {
      ...words("recalls"),
      shape: "stacked",
      labels: hourly,
      series: [
        { name: t("overview.found"), colour: "accent", values: hours.map((hour) => hour.recalls - hour.empty_recalls) },
        { name: t("overview.empty"), colour: "gold", values: hours.map((hour) => hour.empty_recalls) },
      ],
    },
    {
      ...words("latency"),
      shape: "overlaid",
      labels: hourly,
      format: milliseconds,
      series: [
        { name: t("overview.slowest"), colour: "edge", values: hours.map((hour) => hour.slowest_ms) },
        { name: t("overview.mean"), colour: "accent", values: hours.map((hour) => hour.mean_ms) },
      ],
    },
  ];
}

/** @param {Context} context */
export function overview({ scope, signal }) {
  let days = 30;
  const body = region(signal, async (signal) => {
    const figures = await call("get_overview", { scope, days, time_zone: utcOffset() }, signal);
    return [tiles(figures), h("div", { class: "columns even" }, charts(figures).map(drawChart))];
  });
  body.element.classList.add("stack");
  const periods = menu(
    PERIODS.map((n) => [n, t("overview.days", { n })]),
    days,
    (chosen) => {
      days = chosen;
      body.reload();
    },
    { "aria-label": t("overview.period") },
  );
  return h("div", { class: "stack" }, heading(t("overview.title"), t("overview.lead"), periods), body.element);
}
